package s3test

import (
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func keyOf(location string) *string { return new(strings.TrimPrefix(location, "s3://"+Bucket+"/")) }

// Put stores an object at an s3:// location.
func (s *Server) Put(t testing.TB, location, content string) {
	t.Helper()
	if _, err := s.Client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(Bucket), Key: keyOf(location), Body: strings.NewReader(content)}); err != nil {
		t.Fatal(err)
	}
}

// Get reads an object.
func (s *Server) Get(t testing.TB, location string) string {
	t.Helper()
	object, err := s.Client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: new(Bucket), Key: keyOf(location)})
	if err != nil {
		t.Fatal(err)
	}
	defer object.Body.Close()
	content, err := io.ReadAll(object.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Delete removes an object.
func (s *Server) Delete(t testing.TB, location string) {
	t.Helper()
	if _, err := s.Client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new(Bucket), Key: keyOf(location)}); err != nil {
		t.Fatal(err)
	}
}

// List gives the locations of the objects below a folder.
func (s *Server) List(t testing.TB, folder string) (locations []string) {
	t.Helper()
	for pages := s3.NewListObjectsV2Paginator(s.Client, &s3.ListObjectsV2Input{Bucket: new(Bucket), Prefix: keyOf(folder + "/")}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, object := range page.Contents {
			if !strings.HasSuffix(*object.Key, "/") {
				locations = append(locations, "s3://"+Bucket+"/"+*object.Key)
			}
		}
	}
	return locations
}
