-- Each repository's builds by day: how many, how many failed, and how long the others took.
SELECT toDate(start_time) AS day, repository, count() AS builds, countIf(outcome = 'failure') AS failed,
  round(quantileIf(0.5)(wall_seconds, outcome = 'success' AND cut = 0), 1) AS median_wall_seconds,
  round(sum(cpu_seconds), 1) AS total_cpu_seconds, sum(cache_hits) AS hits, sum(cache_misses) AS misses
FROM phaseprof.builds FINAL
WHERE start_time > now() - INTERVAL 90 DAY
GROUP BY day, repository ORDER BY repository, day
