-- How long answers and credentials take, counting the waits that never got one.
WITH {{template "outcome_rows" .}},
{{template "event_rows" .}},
{{template "horizon" .}},
{{template "open_tasks" .}},
readings AS (
  SELECT agent, policy, previous_state AS clock, stayed_ms AS ms,
    type <> 'closed' OR state = 'completed' AS ended,
    type = 'closed' AND clock = previous_state AS cut
  FROM event_rows
  WHERE previous_state IN ('input-required', 'auth-required') AND stayed_ms IS NOT NULL
  UNION ALL
  SELECT agent, policy, state, date_diff('millisecond', changed, log_end), false, false
  FROM open_tasks CROSS JOIN horizon
  WHERE state IN ('input-required', 'auth-required')
),
{{template "curve"}}
-- A percentile is null where the data cannot tell.
SELECT agent, policy, clock, samples AS waits, censored AS unanswered,
  min(time_ms) FILTER (WHERE supported AND still_going <= 0.500000001) AS median_ms,
  min(time_ms) FILTER (WHERE supported AND still_going <= 0.200000001) AS p80_ms,
  min(time_ms) FILTER (WHERE supported AND still_going <= 0.050000001) AS p95_ms
FROM curve
GROUP BY agent, policy, clock, samples, censored
ORDER BY agent, policy, clock
