-- What each clock would have cancelled but for shadow, and what became of those tasks.
WITH {{template "event_rows" .}},
spared AS (
  SELECT DISTINCT agent, policy, clock, id FROM event_rows WHERE type = 'would-cancel'
),
endings AS (
  SELECT id, bool_or(state = 'completed') AS has_completed FROM event_rows WHERE type = 'closed' GROUP BY id
)
SELECT agent, policy, clock, count(*) AS would_cancel,
  count_if(has_completed) AS completed, count_if(has_completed IS NULL) AS still_open
FROM spared LEFT JOIN endings USING (id)
GROUP BY agent, policy, clock
ORDER BY would_cancel DESC, agent, policy, clock
