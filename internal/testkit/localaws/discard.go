package localaws

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// discardedBatch is the object that Lambda writes for a batch that it has given up on.
type discardedBatch struct {
	RequestContext struct {
		FunctionARN string `json:"functionArn"`
		Condition   string `json:"condition"`
		Invocations int    `json:"approximateInvokeCount"`
	} `json:"requestContext"`
	Version   string    `json:"version"`
	Timestamp time.Time `json:"timestamp"`
	Batch     struct {
		Size int `json:"batchSize"`
	} `json:"DDBStreamBatchInfo"`
	// Payload is the whole event, as JSON.
	Payload string `json:"payload"`
}

// discard puts a batch in the mapping's failure destination.
func (s *streamReader) discard(ctx context.Context, event streamEvent) error {
	payload, err := json.Marshal(event)
	if err != nil {
		return err
	}
	object := discardedBatch{Version: "1.0", Timestamp: time.Now().UTC(), Payload: string(payload)}
	object.RequestContext.FunctionARN = placeholder(typeFunction, lastPart(s.mapping.FunctionName))["Arn"]
	object.RequestContext.Condition, object.RequestContext.Invocations = "RecordAgeExceeded", 1
	object.Batch.Size = len(event.Records)
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	_, err = s3.NewFromConfig(s.stack.moto.Config()).PutObject(ctx, &s3.PutObjectInput{
		Bucket: new(lastPart(s.mapping.DestinationConfig.OnFailure.Destination)),
		Key:    new("aws/lambda/" + s.id + "/shardId-1/" + object.Timestamp.Format("2006/01/02/2006-01-02T15.04.05-") + rand.Text()),
		Body:   bytes.NewReader(body),
	})
	return err
}
