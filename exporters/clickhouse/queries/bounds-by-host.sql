-- What limited each host's builds in the last week. Much "cpu" or "io" means that it is overloaded.
SELECT host, bound, count() AS builds, round(sum(wall_seconds), 1) AS total_wall_seconds
FROM phaseprof.builds FINAL
WHERE start_time > now() - INTERVAL 7 DAY
GROUP BY host, bound ORDER BY host, total_wall_seconds DESC
