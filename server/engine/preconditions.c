/* Holds a job against the set that it names. */
#include "engine/preconditions.h"

#include <inttypes.h>

bool job_accepts_version(struct job *job, const struct set *set)
{
    if (!set)
        return !job->must_exist ||
               fail(&job->error, ERROR_STALE_VERSION, "If-Match was given, but there is no set named %s", job->set);
    if (job->must_not_exist)
        return fail(&job->error, ERROR_STALE_VERSION, "If-None-Match was given, but set %s exists", job->set);
    for (size_t i = 0; i < job->if_match_count; i++)
        if (job->if_match[i] == set->info.version) return true;
    return !job->if_match_count ||
           fail(&job->error, ERROR_STALE_VERSION, "If-Match is stale: set %s is at version %" PRIu64, job->set,
                set->info.version);
}

bool job_finds_set(struct job *job, const struct set *set)
{
    if (!set) return fail(&job->error, ERROR_NOT_FOUND, "there is no set named %s", job->set);
    job->info = set->info;
    return job_accepts_version(job, set);
}

bool job_finds_resident_set(struct job *job, const struct set *set)
{
    if (!job_finds_set(job, set)) return false;
    return set->info.resident ||
           fail_limit(&job->error, "--max-device-memory", ERROR_DEVICE_MEMORY,
                      "set %s is on disk, but the device had no room for it at start-up; restart with "
                      "more (--max-device-memory)",
                      job->set);
}
