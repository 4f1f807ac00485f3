-- The Kaplan-Meier estimate of the share of tasks still running, at each whole percent that it falls.
WITH {{template "outcome_rows" .}},
{{template "true_outcomes" .}},
{{template "event_rows" .}},
{{template "horizon" .}},
{{template "open_tasks" .}},
readings AS (
  SELECT agent, policy, 'ttl' AS clock,
    CASE WHEN state IN ('completed', 'failed', 'canceled', 'rejected') THEN duration_ms
      ELSE coalesce(alive_ms, IF(state = 'unknown', 0, duration_ms)) END AS ms,
    outcome = 'finished' AND state = 'completed' AS ended,
    outcome = 'expired' AND clock = 'ttl' AS cut
  FROM true_outcomes
  WHERE NOT coalesce(adopted, false)
  UNION ALL
  SELECT agent, policy, 'ttl', greatest(date_diff('millisecond', created, log_end), 0), false, false
  FROM open_tasks CROSS JOIN horizon
),
{{template "curve"}},
steps AS (
  SELECT *, row_number() OVER (PARTITION BY agent, policy, ceiling(100 * still_going - 1e-7) ORDER BY time_ms) AS place
  FROM curve
  WHERE supported AND ending > 0
)
SELECT agent, policy, time_ms, at_risk, ending AS completed, round(still_going, 3) AS still_running,
  round(still_going * sqrt(coalesce(greenwood, 0)), 3) AS standard_error
FROM steps
WHERE place = 1
ORDER BY agent, policy, time_ms
