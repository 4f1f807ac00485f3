package localaws

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams/types"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// streamRecord is one change to the table, as Lambda would send it.
type streamRecord struct {
	sequence string
	json     json.RawMessage
}

// lambdaRecord turns a record from the Streams API into Lambda's form.
func (s *Stack) lambdaRecord(read types.Record, streamARN string) (streamRecord, error) {
	keys, keysErr := lambdaImage(read.Dynamodb.Keys)
	oldImage, oldErr := lambdaImage(read.Dynamodb.OldImage)
	newImage, newErr := lambdaImage(read.Dynamodb.NewImage)
	if err := errors.Join(keysErr, oldErr, newErr); err != nil {
		return streamRecord{}, err
	}
	record := events.DynamoDBEventRecord{
		AWSRegion:      moto.Region,
		EventID:        aws.ToString(read.EventID),
		EventName:      string(read.EventName),
		EventSource:    "aws:dynamodb",
		EventVersion:   "1.1",
		EventSourceArn: streamARN,
		Change: events.DynamoDBStreamRecord{
			ApproximateCreationDateTime: events.SecondsEpochTime{Time: read.Dynamodb.ApproximateCreationDateTime.Truncate(time.Second)},
			Keys:                        keys,
			OldImage:                    oldImage,
			NewImage:                    newImage,
			SequenceNumber:              aws.ToString(read.Dynamodb.SequenceNumber),
			SizeBytes:                   aws.ToInt64(read.Dynamodb.SizeBytes),
			StreamViewType:              string(read.Dynamodb.StreamViewType),
		},
	}
	if read.EventName == types.OperationTypeRemove {
		if _, expired := s.expired.Load(keys[deployment.AttrID].String()); expired {
			record.UserIdentity = &events.DynamoDBUserIdentity{Type: "Service", PrincipalID: "dynamodb.amazonaws.com"}
		}
	}
	text, err := json.Marshal(record)
	return streamRecord{sequence: record.Change.SequenceNumber, json: text}, err
}

// lambdaImage goes by way of DynamoDB's JSON, the one form that both libraries know.
func lambdaImage(image map[string]types.AttributeValue) (map[string]events.DynamoDBAttributeValue, error) {
	item, err := attributevalue.FromDynamoDBStreamsMap(image)
	if err != nil {
		return nil, err
	}
	text, err := attributevalue.MarshalMapJSON(item)
	if err != nil {
		return nil, err
	}
	var converted map[string]events.DynamoDBAttributeValue
	err = json.Unmarshal(text, &converted)
	return converted, err
}
