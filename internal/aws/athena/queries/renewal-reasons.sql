-- Why tasks were given more time, by a clock or by a caller.
WITH {{template "event_rows" .}}
SELECT agent, coalesce(nullif(clock, ''), 'caller') AS granted_by, count(*) AS renewals, reason
FROM event_rows
WHERE type = 'renewed'
GROUP BY 1, 2, 4
ORDER BY renewals DESC, agent, granted_by, reason
