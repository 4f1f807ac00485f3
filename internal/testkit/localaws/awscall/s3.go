package awscall

import (
	"encoding/xml"
	"net/http"
	"strings"

	"github.com/useby/useby/internal/testkit/localaws/iam"
)

// s3Operation names a request to S3. One with a parameter or a header that would need a
// permission of its own, such as a version, gets its method and URL.
func s3Operation(r *http.Request) string {
	unknown := r.Method + " " + r.URL.RequestURI()
	for name := range r.Header {
		for _, prefix := range []string{"X-Amz-Acl", "X-Amz-Grant", "X-Amz-Tagging", "X-Amz-Copy", "X-Amz-Object-Lock", "X-Amz-Bypass"} {
			if strings.HasPrefix(name, prefix) {
				return unknown
			}
		}
	}
	switch r.Method + " " + strings.TrimSuffix(r.URL.RawQuery, "=") {
	case "PUT x-id=PutObject":
		return "PutObject"
	case "GET x-id=GetObject":
		return "GetObject"
	case "POST delete":
		return "DeleteObjects"
	}
	if r.Method == http.MethodGet && r.URL.Query().Get("list-type") == "2" {
		return "ListObjectsV2"
	}
	return unknown
}

// s3Resource returns the ARN of the bucket or the object in the call's path.
func (c Call) s3Resource() string { return "arn:aws:s3:::" + strings.Trim(c.path, "/") }

// deletePermissions returns a permission for each object of a DeleteObjects. S3 would refuse
// only the objects that are not allowed, and the emulation refuses the whole call.
func (c Call) deletePermissions() (required []iam.Permission, _ error) {
	var in struct {
		Object []struct {
			Key       string
			VersionID string `xml:"VersionId"`
		}
	}
	if err := xml.Unmarshal(c.Body, &in); err != nil {
		return nil, err
	}
	for _, object := range in.Object {
		action := "s3:DeleteObject"
		if object.VersionID != "" {
			action += "Version"
		}
		required = append(required, iam.Permission{Action: action, Resource: c.s3Resource() + "/" + object.Key})
	}
	return required, nil
}
