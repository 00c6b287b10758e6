// Package s3 keeps states in an S3 bucket, with the layout and the locks of
// OpenTofu's and Terraform's s3 backend. The journal and the history of the
// state KEY are objects under "KEY.loam/", so any machine can recover a run.
package s3

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/loam-iac/loam/backend"
)

// Options says where the states are. Bucket and Key are required. The AWS SDK
// finds the region, credentials and endpoints that are left out in its usual
// places, which include the environment of the process.
type Options struct {
	// Bucket and Key locate the default workspace's state.
	Bucket, Key string
	// WorkspaceKeyPrefix puts the other states at PREFIX/NAME/KEY. It is "env:" if nil.
	WorkspaceKeyPrefix *string

	// UseLockfile locks with an object in the bucket, and DynamoDBTable with an
	// item in that table. With both, both are taken. With neither, runs do not
	// exclude each other.
	UseLockfile   bool
	DynamoDBTable string

	Region, Profile             string
	AccessKey, SecretKey, Token string
	// AssumeRole is assumed with those credentials, if it has an ARN.
	AssumeRole Role
	// AllowedAccountIDs and ForbiddenAccountIDs limit whose credentials may be used.
	AllowedAccountIDs, ForbiddenAccountIDs []string

	S3Endpoint, DynamoDBEndpoint, STSEndpoint string
	// UsePathStyle puts the bucket in the path of a URL, not in its host.
	UsePathStyle bool
	// SkipChecksum suits servers that refuse the SDK's checksums.
	SkipChecksum bool

	// Encrypt asks the server to encrypt each object: with KMSKeyID, with
	// SSECustomerKey (32 bytes in base64), or else with a key of its own.
	Encrypt                  bool
	KMSKeyID, SSECustomerKey string
	// ACL is the canned ACL of each object.
	ACL string

	stateTags, lockTags map[string]string
	connection          connection
}

// Role is an IAM role to assume.
type Role struct {
	ARN, SessionName, ExternalID string

	session roleSession
}

func (o *Options) check() error {
	badPath := func(p string) bool {
		return strings.HasPrefix(p, "/") || strings.HasSuffix(p, "/") || strings.Contains(p, "//")
	}
	switch {
	case o.Bucket == "":
		return errors.New("bucket is required")
	case o.Key == "":
		return errors.New("key is required")
	case badPath(o.Key):
		return errors.New(`key must not start or end with "/", or contain "//"`)
	case o.WorkspaceKeyPrefix != nil && badPath(*o.WorkspaceKeyPrefix):
		return errors.New(`workspace_key_prefix must not start or end with "/", or contain "//"`)
	case (o.AccessKey == "") != (o.SecretKey == ""):
		return errors.New("access_key and secret_key must be set together")
	case o.KMSKeyID != "" && o.SSECustomerKey != "":
		return errors.New("only one of kms_key_id and sse_customer_key can be set")
	case len(o.AllowedAccountIDs) > 0 && len(o.ForbiddenAccountIDs) > 0:
		return errors.New("only one of allowed_account_ids and forbidden_account_ids can be set")
	}
	return nil
}

// New returns the backend. It finds credentials, but does not yet touch the bucket.
func New(ctx context.Context, options Options) (backend.Backend, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	encryption, err := newEncryption(&options)
	if err != nil {
		return nil, err
	}
	config, err := connect(ctx, &options)
	if err != nil {
		return nil, err
	}
	s := &states{bucket: newBucket(config, &options, encryption), options: options, prefix: "env:"}
	if options.WorkspaceKeyPrefix != nil {
		s.prefix = *options.WorkspaceKeyPrefix
	}
	if options.DynamoDBTable != "" {
		if s.table, err = newTable(ctx, config, &options); err != nil {
			return nil, err
		}
	}
	return s, nil
}

type states struct {
	options Options
	prefix  string
	bucket  *bucket
	table   *table // nil without DynamoDB
}

func (s *states) Open(_ context.Context, name string) (backend.Workspace, error) {
	if err := backend.CheckWorkspaceName(name); err != nil {
		return nil, err
	}
	return s.workspace(name), nil
}

func (s *states) workspace(name string) *workspace {
	w := &workspace{states: s, key: s.options.Key, chains: map[backend.Blob]*chain{}}
	if name != backend.DefaultWorkspace {
		w.key = path.Join(s.prefix, name, w.key)
	}
	if s.options.UseLockfile {
		w.locks = append(w.locks, lockFile{s.bucket, w.key + ".tflock", s.options.lockTags})
	}
	if s.table != nil {
		w.locks = append(w.locks, lockItem{s.table, w.path()})
	}
	return w
}

func (s *states) Workspaces(ctx context.Context) ([]string, error) {
	prefix := strings.TrimPrefix(s.prefix+"/", "/")
	keys, err := s.bucket.list(ctx, prefix)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, key := range keys {
		name, rest, _ := strings.Cut(strings.TrimPrefix(key, prefix), "/")
		if rest == s.options.Key && name != "" && name != backend.DefaultWorkspace {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Insert(names, 0, backend.DefaultWorkspace), nil
}

func (s *states) DeleteWorkspace(ctx context.Context, name string) error {
	if err := backend.CheckWorkspaceName(name); err != nil {
		return err
	}
	if name == backend.DefaultWorkspace {
		return fmt.Errorf("the %s workspace cannot be deleted", name)
	}
	// The state goes last, so that a deletion that stops halfway can be seen and repeated.
	w := s.workspace(name)
	if err := w.Delete(ctx, backend.Journal); err != nil {
		return err
	}
	if err := s.bucket.deleteUnder(ctx, w.key+blobFolder); err != nil {
		return err
	}
	if err := w.forgetDigest(ctx); err != nil {
		return err
	}
	return s.bucket.delete(ctx, w.key)
}
