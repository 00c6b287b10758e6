package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const keyAttribute = "LockID"

// item is a row of strings, in DynamoDB's JSON.
type item map[string]struct{ S string }

// table makes the three DynamoDB calls that locks need. The SDK signs and retries
// them; its whole client for the service would be far larger than this package.
type table struct {
	name, endpoint string
	config         aws.Config
	retryer        aws.Retryer
}

func newTable(ctx context.Context, config aws.Config, o *Options) (*table, error) {
	endpoint, err := dynamoDBEndpoint(ctx, config, o.DynamoDBEndpoint)
	return &table{o.DynamoDBTable, endpoint, config, config.Retryer()}, err
}

func dynamoDBEndpoint(ctx context.Context, config aws.Config, chosen string) (string, error) {
	type serviceEndpoints interface {
		GetServiceBaseEndpoint(ctx context.Context, service string) (string, bool, error)
	}
	for _, source := range config.ConfigSources {
		if endpoints, ok := source.(serviceEndpoints); ok && chosen == "" {
			var err error
			if chosen, _, err = endpoints.GetServiceBaseEndpoint(ctx, "DynamoDB"); err != nil {
				return "", err
			}
		}
	}
	if chosen = cmp.Or(chosen, aws.ToString(config.BaseEndpoint)); chosen != "" {
		return chosen, nil
	}
	// Hosts of STS follow the same pattern, and its rules know each partition's domain.
	variant := sts.NewFromConfig(config).Options().EndpointOptions
	resolved, err := sts.NewDefaultEndpointResolverV2().ResolveEndpoint(ctx, sts.EndpointParameters{
		Region:       &config.Region,
		UseFIPS:      new(variant.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack: new(variant.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
	})
	return strings.Replace(resolved.URI.String(), "://sts", "://dynamodb", 1), err
}

type tableRequest struct {
	TableName           string
	Key                 item   `json:",omitempty"`
	Item                item   `json:",omitempty"`
	ConditionExpression string `json:",omitempty"`
	ConsistentRead      bool   `json:",omitempty"`
}

// get returns an empty item if there is none.
func (t *table) get(ctx context.Context, id string) (item, error) {
	return t.call(ctx, "GetItem", tableRequest{Key: item{keyAttribute: {id}}, ConsistentRead: true})
}

func (t *table) put(ctx context.Context, row item, condition string) error {
	_, err := t.call(ctx, "PutItem", tableRequest{Item: row, ConditionExpression: condition})
	return err
}

func (t *table) delete(ctx context.Context, id string) error {
	_, err := t.call(ctx, "DeleteItem", tableRequest{Key: item{keyAttribute: {id}}})
	return err
}

func (t *table) call(ctx context.Context, operation string, request tableRequest) (item, error) {
	request.TableName = t.name
	body, err := json.Marshal(request)
	for attempt := 1; err == nil; attempt++ {
		var row item
		if row, err = t.send(ctx, operation, body); err == nil {
			return row, nil
		}
		if attempt < t.retryer.MaxAttempts() && t.retryer.IsErrorRetryable(err) {
			var pause time.Duration
			if pause, err = t.retryer.RetryDelay(attempt, err); err == nil {
				err = sleep(ctx, pause)
			}
		}
	}
	return nil, fmt.Errorf("%s failed on the DynamoDB table %q: %w", operation, t.name, err)
}

func (t *table) send(ctx context.Context, operation string, body []byte) (item, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	request.Header.Set("X-Amz-Target", "DynamoDB_20120810."+operation)
	credentials, err := t.config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, err
	}
	hash := fmt.Sprintf("%x", sha256.Sum256(body))
	if err := v4.NewSigner().SignHTTP(ctx, credentials, request, hash, "dynamodb", t.config.Region, time.Now()); err != nil {
		return nil, err
	}
	response, err := t.config.HTTPClient.Do(request)
	if err != nil {
		return nil, &smithyhttp.RequestSendError{Err: err}
	}
	text, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, &smithyhttp.RequestSendError{Err: err}
	}
	return decodeReply(response, text)
}

func decodeReply(response *http.Response, text []byte) (item, error) {
	var reply struct {
		Item    item
		Type    string `json:"__type"`
		Message string
	}
	err := json.Unmarshal(text, &reply)
	if response.StatusCode == http.StatusOK {
		return reply.Item, err
	}
	// A refused signature is explained by quoting the request, session token included.
	message, _, _ := strings.Cut(reply.Message, "\n")
	refusal := &smithy.GenericAPIError{Code: reply.Type[strings.LastIndex(reply.Type, "#")+1:], Message: message}
	return nil, &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: response}, Err: refusal}
}
