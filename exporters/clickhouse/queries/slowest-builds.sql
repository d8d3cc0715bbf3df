-- The last week's slowest builds, with the host and id by which to open each one.
SELECT host, build, repository, owner_values[indexOf(owner_labels, 'commit')] AS commit,
  round(wall_seconds, 1) AS seconds, bound, outcome
FROM phaseprof.builds FINAL
WHERE start_time > now() - INTERVAL 7 DAY
ORDER BY wall_seconds DESC LIMIT 20
