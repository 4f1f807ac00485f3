-- Tasks that finished after their use-by time, and by how much.
WITH {{template "outcome_rows" .}},
{{template "true_outcomes" .}},
overruns AS (
  SELECT agent, policy, IF(late, greatest(duration_ms - coalesce(limit_ms, duration_ms), 0)) AS ms
  FROM true_outcomes
),
ranked AS (
  SELECT *, row_number() OVER (PARTITION BY agent, policy ORDER BY ms NULLS LAST) AS place,
    count(ms) OVER (PARTITION BY agent, policy) AS total
  FROM overruns
)
SELECT agent, policy, count(ms) AS late, count(*) AS closed,
  {{template "spread"}}
FROM ranked
GROUP BY agent, policy
HAVING count(ms) > 0
ORDER BY 3 DESC, agent, policy
