package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarndata/tarn/internal/storage/storagetest"
	"github.com/tarndata/tarn/internal/testing/s3test"
)

func TestAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"s3://b": "s3://b/", "S3://b/": "s3://b/", "s3://b/a/c//": "s3://b/a/c/", "s3://b/a b/me@home": "s3://b/a b/me@home/",
		"s3://": "a bucket's name", "s3://host:9000/b": "AWS_ENDPOINT_URL", "s3://b/a/../c": "plainly", "s3://b//a": "plainly",
		"s3://key:sesame@b/a": "takes no credentials", "s3://key:open/sesame@b": "takes no credentials", "gs://b": "looks like",
	} {
		b, prefix, err := OpenFolder(url)
		if err == nil && b.URL(prefix) != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sesame")) {
			t.Errorf("%s gives %q, %v; want %s", url, prefix, err, want)
		}
	}
}

// world is one folder on the store, reached through a proxy.
type world struct {
	*testing.T
	server *s3test.Server
	proxy  *s3test.Proxy
	bucket *Bucket
	prefix string
}

func TestOnSeaweedFS(t *testing.T) {
	server := s3test.Start(t)
	for name, check := range map[string]func(*world){
		"ListingsArePaged":           listingsArePaged,
		"LargeObjectsGoInParts":      largeObjectsGoInParts,
		"UnfinishedUploadsAreEnded":  unfinishedUploadsAreEnded,
		"PassingFaultsAreRetried":    passingFaultsAreRetried,
		"BrokenDownloadsResume":      brokenDownloadsResume,
		"TheBucketsRegionIsFollowed": theBucketsRegionIsFollowed,
		"ProfilesAreRead":            profilesAreRead,
		"FailuresSayWhatToDo":        failuresSayWhatToDo,
		"SilenceFailsOnceForAll":     silenceFailsOnceForAll,
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{T: t, server: server, proxy: server.NewProxy()}
			t.Cleanup(w.proxy.Close)
			s3test.Setenv(t, w.proxy.URL)
			var err error
			w.bucket, w.prefix, err = OpenFolder(server.NewLocation(t))
			w.must(err)
			w.bucket.limits.silence = 5 * time.Minute // a busy machine must not add retries
			check(w)
		})
	}
}

func (w *world) must(errs ...error) {
	w.Helper()
	if err := errors.Join(errs...); err != nil {
		w.Fatal(err)
	}
}

func (w *world) put(name string, content []byte) error {
	return w.bucket.Put(w.Context(), w.prefix+name, bytes.NewReader(content), int64(len(content)))
}

func (w *world) expect(name string, want []byte) {
	w.Helper()
	var got bytes.Buffer
	if w.must(w.bucket.Download(w.Context(), Object{Key: w.prefix + name}, &got)); !bytes.Equal(got.Bytes(), want) {
		w.Errorf("%s has %d bytes that differ from the %d written", name, got.Len(), len(want))
	}
}

func (w *world) list(depth Depth) (names []string) {
	w.Helper()
	w.must(w.bucket.List(w.Context(), w.prefix, depth, func(o Object) { names = append(names, o.Key[len(w.prefix):]) }))
	return slices.Sorted(slices.Values(names))
}

func listingsArePaged(w *world) {
	all := []string{"a", "b", "c/1", "c/2", "c/d/3", "e", "f"}
	for _, name := range all {
		w.must(w.put(name, nil))
	}
	w.bucket.limits.pageObjects = 2
	if got := w.list(Deep); !slices.Equal(got, all) || w.proxy.Take().Lists < 4 {
		w.Errorf("listed %v", got)
	}
	if got := w.list(Shallow); !slices.Equal(got, []string{"a", "b", "e", "f"}) {
		w.Errorf("listed %v", got)
	}
}

func largeObjectsGoInParts(w *world) {
	const name = "large é+ 100%"
	content := storagetest.Content(11 << 20)
	w.bucket.limits.partBytes, w.bucket.limits.copyBytes = 5<<20, 5<<20
	w.must(w.put(name, content), w.bucket.Copy(w.Context(), Object{Key: w.prefix + name, Size: int64(len(content))}, w.prefix+"copy"))
	if got := w.proxy.Take(); got.Writes != 2*(1+3+1) || got.Uploaded > 12<<20 {
		w.Errorf("an upload and a copy of three parts took %+v", got)
	}
	w.expect("copy", content)
}

func (w *world) unfinished() int {
	listed, err := w.server.Client.ListMultipartUploads(w.Context(), &s3.ListMultipartUploadsInput{Bucket: new(s3test.Bucket), Prefix: &w.prefix})
	w.must(err)
	return len(listed.Uploads)
}

func unfinishedUploadsAreEnded(w *world) {
	w.bucket.limits.partBytes = 5 << 20
	w.proxy.Intercept(func(out http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.URL.Query().Get("partNumber") == "2" {
			out.WriteHeader(http.StatusForbidden)
			return
		}
		store.ServeHTTP(out, r)
	})
	if err := w.put("failed", make([]byte, 5<<20+1)); err == nil || w.list(Deep) != nil || w.unfinished() != 0 {
		w.Fatalf("an upload that lost a part gave %v, and left %v and %d uploads", err, w.list(Deep), w.unfinished())
	}
	for _, name := range []string{"ours/killed", "theirs/running"} {
		_, err := w.server.Client.CreateMultipartUpload(w.Context(), &s3.CreateMultipartUploadInput{Bucket: new(s3test.Bucket), Key: new(w.prefix + name)})
		w.must(err)
	}
	if w.must(w.bucket.AbortUploads(w.Context(), w.prefix+"ours/")); w.unfinished() != 1 {
		w.Errorf("%d uploads are left", w.unfinished())
	}
}

func passingFaultsAreRetried(w *world) {
	var requests atomic.Int64
	w.proxy.Intercept(func(out http.ResponseWriter, r *http.Request, store http.Handler) {
		switch requests.Add(1) % 3 {
		case 1:
			http.Error(out, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		case 2:
			panic(http.ErrAbortHandler)
		default:
			store.ServeHTTP(out, r)
		}
	})
	content := storagetest.Content(5000)
	w.must(w.put("file", content))
	w.expect("file", content)
	if w.must(w.bucket.Delete(w.Context(), w.prefix+"file")); w.list(Deep) != nil {
		w.Error("the object is still there")
	}
}

// cutAnswers has each answer break off after some bytes.
func (w *world) cutAnswers(after int, then func()) {
	w.proxy.Intercept(func(out http.ResponseWriter, r *http.Request, store http.Handler) {
		answer := httptest.NewRecorder()
		store.ServeHTTP(answer, r)
		then()
		for name, values := range answer.Header() {
			out.Header()[name] = values
		}
		out.WriteHeader(answer.Code)
		_, _ = io.CopyN(out, answer.Body, int64(after))
	})
}

func brokenDownloadsResume(w *world) {
	content := storagetest.Content(100_000)
	w.must(w.put("file", content))
	w.cutAnswers(9000, func() {})
	w.expect("file", content)

	w.cutAnswers(9000, func() { w.server.Put(w, w.bucket.URL(w.prefix+"file"), strings.Repeat("other", 20_000)) })
	if err := w.bucket.Download(w.Context(), Object{Key: w.prefix + "file"}, io.Discard); !errors.Is(err, ErrChanged) {
		w.Errorf("a download of two versions gave %v", err)
	}
}

func theBucketsRegionIsFollowed(w *world) {
	w.proxy.Intercept(func(out http.ResponseWriter, r *http.Request, store http.Handler) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			out.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			http.Error(out, "<Error><Code>AuthorizationHeaderMalformed</Code></Error>", http.StatusBadRequest)
			return
		}
		store.ServeHTTP(out, r)
	})
	w.must(w.put("file", []byte("content")))
	if w.expect("file", []byte("content")); w.proxy.Take().Requests() != 3 {
		w.Error("the region was not remembered")
	}
}

func profilesAreRead(w *world) {
	config := filepath.Join(w.TempDir(), "config")
	w.must(os.WriteFile(config, fmt.Appendf(nil, "[profile lake]\naws_access_key_id = %s\naws_secret_access_key = %s\n", s3test.AccessKey, s3test.SecretKey), 0o600))
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_CONFIG_FILE": config, "AWS_PROFILE": "lake"} {
		w.Setenv(name, value)
	}
	w.must(w.put("file", []byte("content")))
	w.expect("file", []byte("content"))
}

func failuresSayWhatToDo(w *world) {
	closed := httptest.NewServer(nil)
	closed.Close()
	for _, c := range []struct{ bucket, variable, value, want string }{
		{"absent", "AWS_SESSION_TOKEN", "", "has no bucket named absent"},
		{s3test.Bucket, "AWS_SECRET_ACCESS_KEY", "sesame", "refused access"},
		{s3test.Bucket, "AWS_ACCESS_KEY_ID", "", "no AWS credentials were found"},
		{s3test.Bucket, "AWS_ENDPOINT_URL_S3", closed.URL, "cannot reach the store at " + closed.Listener.Addr().String() + " (connection refused)"},
	} {
		s3test.Setenv(w, w.proxy.URL)
		w.Setenv("AWS_MAX_ATTEMPTS", "2")
		w.Setenv(c.variable, c.value)
		b, key, err := Open("s3://" + c.bucket + "/file")
		w.must(err)
		err = b.Download(w.Context(), Object{Key: key}, io.Discard)
		if text := fmt.Sprint(err); !strings.Contains(text, b.URL(key)) || !strings.Contains(text, c.want) || strings.Contains(text, "sesame") || errors.Is(err, fs.ErrNotExist) {
			w.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func silenceFailsOnceForAll(w *world) {
	silent, answer := context.WithCancel(w.Context())
	defer answer()
	w.proxy.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { <-silent.Done() })
	w.bucket.limits.silence = 500 * time.Millisecond
	first := w.bucket.Delete(w.Context(), w.prefix+"file")
	if first == nil || !strings.Contains(first.Error(), "cannot reach") || errors.Is(first, context.DeadlineExceeded) {
		w.Fatalf("got %v", first)
	}
	w.bucket.outage.until = w.bucket.outage.until.Add(time.Hour)
	if err := w.bucket.Delete(w.Context(), w.prefix+"file"); fmt.Sprint(err) != first.Error() || w.proxy.Take().Requests() > mostSilences {
		w.Errorf("the second call gave %v, or waited by itself", err)
	}
}

func TestBackingOffLastsAsLongAsTheSDKs(t *testing.T) {
	var waited time.Duration
	for attempt := 1; attempt < defaultAttempts; attempt++ {
		waited += backOff(attempt)
	}
	if waited < 6*time.Second || backOff(30) > 20*time.Second {
		t.Errorf("it waits %s in all, and %s at most", waited, backOff(30))
	}
}
