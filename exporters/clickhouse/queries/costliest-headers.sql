-- The headers that took the most CPU time to parse in the last week, across all hosts.
SELECT name AS header, round(sum(cpu_seconds), 1) AS total_cpu_seconds, count() AS builds, uniq(host) AS hosts
FROM phaseprof.causes FINAL
WHERE kind = 'header' AND start_time > now() - INTERVAL 7 DAY
GROUP BY header ORDER BY total_cpu_seconds DESC LIMIT 20
