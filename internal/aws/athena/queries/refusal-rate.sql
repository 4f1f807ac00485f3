-- The share of the tasks it was asked to cancel that each agent refused, once or more.
WITH {{template "event_rows" .}},
asks AS (
  SELECT agent, bool_or(type = 'cancel-refused') AS was_refused
  FROM event_rows
  WHERE type IN ('cancel-requested', 'cancel-refused')
  GROUP BY agent, id
)
SELECT agent, count(*) AS asked, count_if(was_refused) AS refused,
  round(100e0 * count_if(was_refused) / count(*), 1) AS percent
FROM asks
GROUP BY agent
ORDER BY percent DESC, agent
