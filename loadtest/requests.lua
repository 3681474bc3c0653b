-- Varied queries in the unit cube, for wrk. Ends by printing one line of JSON.
--   wrk -s requests.lua http://127.0.0.1:8470/v1/sets/NAME -- WORKLOAD [SECONDS]
-- After SECONDS nothing more is sent, so that a longer run of wrk sees the reply to every request.

local POOL_SIZE = 4096 -- Different requests of each thread.
local BATCH_SIZE = 100
local HOUR_MS = 3600 * 1000

local function vector(low, high)
    local function number() return low + (high - low) * math.random() end
    return string.format("[%.7f,%.7f,%.7f]", number(), number(), number())
end

local probes = {
    points = function() return vector(0, 1) end,
    rays = function() return '{"origin":' .. vector(0, 1) .. ',"direction":' .. vector(-1, 1) .. "}" end,
}

local function query(kind, count, options)
    local list = {}
    for i = 1, count do list[i] = probes[kind]() end
    local body = string.format('{"%s":[%s]%s}', kind, table.concat(list, ","), options or "")
    wrk.headers["Content-Type"] = "application/json" -- A table of our own would replace the headers of wrk's -H.
    return wrk.format("POST", wrk.path .. "/" .. kind, wrk.headers, body)
end

local function choose(list) return list[math.random(#list)] end

local workloads = {
    health = function() return wrk.format("GET", "/healthz") end,
    ray = function() return query("rays", 1) end,
    point = function() return query("points", 1) end,
    batch = function() return query("rays", BATCH_SIZE) end,
    mixed = function()
        local options = {"", "", ',"limit":1', ',"limit":5', ',"mode":"count"', ',"mode":"any"', ',"mode":"sum"'}
        return query(choose({"rays", "rays", "points"}), choose({1, 1, 1, 1, 10, BATCH_SIZE}), choose(options))
    end,
}

local threads = 0

function setup(thread)
    threads = threads + 1
    thread:set("seed", threads)
end

local make_request
local pool, sent = {}, 0

function init(args)
    math.randomseed(seed)
    make_request = assert(workloads[args[1]], "the workload is one of health, ray, point, batch and mixed")
    if args[2] then
        local deadline = os.time() + tonumber(args[2])
        delay = function() return os.time() < deadline and 0 or HOUR_MS end
    end
end

-- The pool fills here, not in init: wrk starts its clock after the last thread's init, but counts what the earlier
-- threads got done meanwhile.
function request()
    local slot = sent % POOL_SIZE + 1
    sent = sent + 1
    pool[slot] = pool[slot] or make_request()
    return pool[slot]
end

function done(summary, latency)
    local errors = summary.errors
    print(string.format(
        '{"requests":%d,"seconds":%f,"median_ms":%f,"p99_ms":%f,"bad_replies":%d,"socket_errors":%d}',
        summary.requests, summary.duration / 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
        errors.status, errors.connect + errors.read + errors.write + errors.timeout))
end
