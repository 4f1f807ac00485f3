package deployment

// EnvStack holds the stack's name, which is the value of MetricDimension.
const EnvStack = "USEBY_STACK"

// Where the functions' embedded metrics go. CloudWatch bills each combination of
// dimensions, so there is only one.
const (
	MetricNamespace = "useby"
	MetricDimension = "Stack"
)
