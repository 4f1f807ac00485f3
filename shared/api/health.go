package api

// Health is the reply of the health route.
type Health struct {
	Status string `json:"status" enum:"ok" doc:"Always ok."`
}
