{{- /* The rows of the tasks created in the window, without duplicates. Only the
condition on dt lets Athena skip a partition. */ -}}

{{define "days"}}dt >= {{.FirstDay}}{{with .LastDay}} AND dt <= {{.}}{{end}}{{end}}

{{define "outcome_rows" -}}
outcome_rows AS (
  SELECT * FROM (
    SELECT *, row_number() OVER (PARTITION BY event_id) AS repeat_number
    FROM outcomes
    WHERE {{template "days" .}}
      AND created_at >= {{.Since}}{{with .Before}} AND closed_at < {{.}}{{end}}
      AND v <= {{.Format}}
  ) WHERE repeat_number = 1
)
{{- end}}

{{- /* From outcome_rows, correcting the outcomes that the first release got wrong.
It follows LegacyEnd.CorrectedOutcome in internal/core/task. */ -}}

{{define "true_outcomes" -}}
cancel_events AS (
  SELECT id AS cancelled_id, type AS cancel_type, clock AS cancel_clock, "at" AS cancel_at
  FROM events
  WHERE {{template "days" .}} AND type IN ('cancel-requested', 'cancel-withdrawn') AND v <= {{.Format}}
),
-- Rows with no cancel_sent are from the first release. Each is judged by its task's last cancel.
evidence AS (
  SELECT *, row_number() OVER (PARTITION BY event_id ORDER BY cancel_at DESC) AS recency,
    cancel_sent IS NULL AND cancel_attempts > 0 AS doubtful,
    coalesce(date_diff('millisecond', from_iso8601_timestamp(created_at), from_iso8601_timestamp(cancel_at)), limit_ms) AS cancel_ms,
    IF(cancel_type IS NULL, 'ttl', coalesce(cancel_clock, '')) AS blamed
  FROM outcome_rows LEFT JOIN cancel_events ON cancelled_id = id AND cancel_sent IS NULL AND cancel_at <= closed_at
),
verdicts AS (
  SELECT *, CASE
      WHEN doubtful AND outcome IN ('expired', 'canceled') AND cancel_type = 'cancel-withdrawn'
        AND (refusals = 0 OR alive_ms >= cancel_ms + 600000) THEN 'finished'
      WHEN doubtful AND outcome = 'finished' AND state = 'failed' AND cancel_type IS DISTINCT FROM 'cancel-withdrawn'
        AND refusals < 3 AND (cancel_attempts = 1 OR refusals > 0) AND alive_ms >= cancel_ms THEN IF(blamed = '', 'canceled', 'expired')
    END AS corrected
  FROM evidence
  WHERE recency = 1
),
true_outcomes AS (
  SELECT agent, policy, state, adopted, duration_ms, alive_ms, limit_ms, coalesce(corrected, outcome) AS outcome,
    CASE WHEN corrected IS NULL THEN clock WHEN corrected = 'finished' THEN '' ELSE blamed END AS clock,
    late AND corrected IS NULL AS late
  FROM verdicts
)
{{- end}}

{{define "event_rows" -}}
event_rows AS (
  SELECT * FROM (
    SELECT *, row_number() OVER (PARTITION BY event_id) AS repeat_number
    FROM events
    WHERE {{template "days" .}}
      AND coalesce(created_at, "at") >= {{.Since}}{{with .Before}} AND "at" < {{.}}{{end}}
      AND v <= {{.Format}}
  ) WHERE repeat_number = 1
)
{{- end}}

{{- /* The time of the last row. Open tasks are measured up to it. */ -}}

{{define "horizon" -}}
horizon AS (
  SELECT from_iso8601_timestamp(max("at")) AS log_end
  FROM events
  WHERE {{template "days" .}}{{with .Before}} AND "at" < {{.}}{{end}} AND v <= {{.Format}}
)
{{- end}}

{{- /* Each open task, from event_rows. A released task can be registered again, so
its latest row says whether it is open. */ -}}

{{define "open_tasks" -}}
open_tasks AS (
  SELECT max_by(agent, "at") AS agent, max_by(policy, "at") AS policy,
    from_iso8601_timestamp(max_by(coalesce(created_at, "at"), "at")) AS created,
    max_by(state, "at") FILTER (WHERE type IN ('registered', 'state-changed')) AS state,
    from_iso8601_timestamp(max("at") FILTER (WHERE type = 'state-changed')) AS changed
  FROM event_rows
  GROUP BY id
  HAVING max("at") > coalesce(max("at") FILTER (WHERE type = 'closed'), '')
)
{{- end}}

{{- /* The Kaplan-Meier estimate, from readings (agent, policy, clock, ms, ended, cut)
and outcome_rows. It follows the Go estimate in internal/analytics/stats. */ -}}

{{define "curve" -}}
lags AS (
  SELECT agent, policy, max(cancel_lag_ms) FILTER (WHERE clock IS DISTINCT FROM 'orphaned') AS worst_lag
  FROM outcome_rows
  GROUP BY agent, policy
),
-- Those that a clock cut stay in the count until the last look at that deadline is over.
moments AS (
  SELECT agent, policy, clock, ms + IF(cut, least(2 * coalesce(worst_lag, 0), ms / 10), 0) AS time_ms,
    count(*) AS leaving, count_if(ended) AS ending
  FROM readings LEFT JOIN lags USING (agent, policy)
  GROUP BY 1, 2, 3, 4
),
risks AS (
  SELECT *,
    sum(leaving) OVER (PARTITION BY agent, policy, clock ORDER BY time_ms DESC) AS at_risk,
    sum(leaving) OVER (PARTITION BY agent, policy, clock) AS samples,
    sum(leaving - ending) OVER (PARTITION BY agent, policy, clock) AS censored
  FROM moments
),
estimates AS (
  SELECT *,
    IF(ending = at_risk, 0e0, exp(sum(ln(1 - 1e0 * ending / at_risk))
      OVER (PARTITION BY agent, policy, clock ORDER BY time_ms))) AS still_going,
    sum(1e0 * ending / at_risk / nullif(at_risk - ending, 0))
      OVER (PARTITION BY agent, policy, clock ORDER BY time_ms) AS greenwood
  FROM risks
),
thinning AS (
  SELECT *, ending > 0 AND at_risk < 10 AND 4 * at_risk <
    samples * lag(still_going, 1, 1e0) OVER (PARTITION BY agent, policy, clock ORDER BY time_ms) AS thin
  FROM estimates
),
-- The curve is supported until a handful would stand for many times their number.
curve AS (
  SELECT *, NOT bool_or(thin) OVER (PARTITION BY agent, policy, clock ORDER BY time_ms) AS supported
  FROM thinning
)
{{- end}}

{{- /* The median, p99 and maximum of column ms. Each row needs its rank (place) and the row count (total). */ -}}

{{define "spread" -}}
min(ms) FILTER (WHERE 100 * place >= 50 * total) AS median_ms,
  min(ms) FILTER (WHERE 100 * place >= 99 * total) AS p99_ms,
  max(ms) AS worst_ms
{{- end}}
