-- Every event of the tasks in one context, in order.
WITH {{template "event_rows" .}}
SELECT "at", agent, task_id, type, state, clock, caller, reason
FROM event_rows
-- A registration need not name the context, so its first events may lack it.
WHERE id IN (SELECT id FROM event_rows WHERE context_id = ?)
ORDER BY "at", id, length(event_id), event_id
