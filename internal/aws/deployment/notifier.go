package deployment

// The notifier's environment variables.
const (
	EnvEventBus              = "USEBY_EVENT_BUS"
	EnvFailedDeliveriesQueue = "USEBY_FAILED_DELIVERIES_QUEUE_URL"
	EnvAPIURL                = "USEBY_API_URL"
	// EnvEmailTopic is set only if the configuration has aws.email.
	EnvEmailTopic = "USEBY_EMAIL_TOPIC_ARN"
)

// EventSource is the source of every event that useby puts on its bus.
const EventSource = "useby"
