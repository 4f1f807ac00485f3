-- The share of closed tasks that each clock cancelled, by agent and policy.
WITH {{template "outcome_rows" .}},
{{template "true_outcomes" .}},
counts AS (
  SELECT agent, policy, IF(outcome = 'expired', clock) AS clock, count(*) AS tasks
  FROM true_outcomes
  GROUP BY 1, 2, 3
),
shares AS (
  SELECT agent, policy, clock, tasks, IF(clock IS NULL, 0, tasks) AS expired,
    sum(tasks) OVER (PARTITION BY agent, policy) AS closed
  FROM counts
)
SELECT agent, policy, clock, expired, closed, round(100e0 * expired / closed, 1) AS percent
FROM shares
-- A policy under which nothing expired gets one row, with no clock.
WHERE clock IS NOT NULL OR tasks = closed
ORDER BY percent DESC, agent, policy, clock
