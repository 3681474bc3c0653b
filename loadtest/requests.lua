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

local function post(kind, body)
    wrk.headers["Content-Type"] = "application/json" -- A table of our own would replace the headers of wrk's -H.
    return wrk.format("POST", wrk.path .. "/" .. kind, wrk.headers, body)
end

local function query(kind, count, options)
    local list = {}
    for i = 1, count do list[i] = probes[kind]() end
    return post(kind, string.format('{"%s":[%s]%s}', kind, table.concat(list, ","), options or ""))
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

local COSTLY_SHARE = 0.02
local COSTLY_OPTIONS = {
    ',"mode":"sum","bins":8,"max_distance":1',
    ',"mode":"spectrum","bins":32,"span":[0,1],"hubble":1,"width":0.02',
    ',"mode":"transfer","absorption":["weight"],"emission":["weight"],"tau":0.01',
    ',"mode":"paths","absorptivity":0.3',
    ',"mode":"paths","absorptivity":0.3,"per":"sphere"',
}

-- The mixed load, and now and then a map of means or one of the costly modes.
function workloads.every_mode()
    if math.random() > COSTLY_SHARE then return workloads.mixed() end
    if math.random(#COSTLY_OPTIONS + 1) > 1 then return query("rays", choose({1, 10}), choose(COSTLY_OPTIONS)) end
    local grid = '"steps":[[0.002,0,0],[0,0.002,0]],"shape":[16,16],"direction":[0,0,1],"origin":' .. vector(0, 1)
    return post("rays", '{"grid":{' .. grid .. '},"mode":"sum","sampling":"area"}')
end

local threads = 0

function setup(thread)
    threads = threads + 1
    thread:set("seed", threads)
end

local make_request
local pool, sent = {}, 0

function init(args)
    math.randomseed(seed)
    make_request = assert(workloads[args[1]], "the workload is one of health, ray, point, batch, mixed and every_mode")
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
