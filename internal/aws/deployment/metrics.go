package deployment

// EnvStack holds the stack's name, which is the value of MetricDimension.
const EnvStack = "USEBY_STACK"

// Where the functions' embedded metrics go. CloudWatch bills each combination of
// dimensions, so there is only one.
const (
	MetricNamespace = "useby"
	MetricDimension = "Stack"
)

// The metrics. All but MetricCancelLag are counts.
const (
	// MetricSweeps counts the scheduled sweeps that ended without an error.
	MetricSweeps = "Sweeps"
	// MetricCancelLag is the milliseconds from a deadline to its first CancelTask.
	MetricCancelLag = "CancelLag"
	// MetricClosed counts the tasks that closed, and MetricExpired those of them that expired.
	MetricClosed  = "Closed"
	MetricExpired = "Expired"
	// MetricFailedLooks counts the looks that got no usable answer.
	MetricFailedLooks = "FailedLooks"
)
