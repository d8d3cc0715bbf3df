-- The steps that took the most wall time in the last week, with their usual time and largest peak.
SELECT repository, name, count() AS runs, round(sum(wall_seconds), 1) AS total_seconds,
  round(median(wall_seconds), 2) AS median_seconds, max(peak_rss_bytes) AS most_rss_bytes
FROM phaseprof.steps FINAL
WHERE start_time > now() - INTERVAL 7 DAY
GROUP BY repository, name ORDER BY total_seconds DESC LIMIT 20
