-- How long after a deadline the first CancelTask was sent, by agent.
WITH {{template "outcome_rows" .}},
ranked AS (
  SELECT agent, cancel_lag_ms AS ms, row_number() OVER (PARTITION BY agent ORDER BY cancel_lag_ms) AS place,
    count(*) OVER (PARTITION BY agent) AS total
  FROM outcome_rows
  WHERE cancel_lag_ms IS NOT NULL
)
SELECT agent, count(*) AS cancels,
  {{template "spread"}}
FROM ranked
GROUP BY agent
ORDER BY worst_ms DESC, agent
