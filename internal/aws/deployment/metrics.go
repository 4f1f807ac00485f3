package deployment

// EnvStack holds the stack's name, which is the value of MetricDimension.
const EnvStack = "USEBY_STACK"

// The namespace and dimension of the functions' embedded metrics. There is only one
// dimension, because CloudWatch bills for each combination.
const (
	MetricNamespace = "useby"
	MetricDimension = "Stack"
)
