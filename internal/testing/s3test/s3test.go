// Package s3test runs a real SeaweedFS on loopback, for tests and benchmarks.
package s3test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The one bucket, and the only credentials that the server takes.
const (
	Bucket    = "lake"
	AccessKey = "tarn-test"
	SecretKey = "tarn-test-secret"
	Region    = "us-east-1"
)

// Server is a running store.
type Server struct {
	// Endpoint is http://127.0.0.1:PORT.
	Endpoint string
	// Client speaks to the store directly.
	Client *s3.Client
	dir    string
	ports  []int
	weed   *exec.Cmd
	exited chan struct{}
}

// Start runs a server until the test ends, or skips the test. Starting takes seconds, so share one among subtests.
func Start(t testing.TB) *Server {
	t.Helper()
	weed := os.Getenv("TARN_TEST_WEED")
	if weed == "" {
		t.Skip("needs SeaweedFS; set TARN_TEST_WEED to its weed program")
	}
	server, err := Launch(t.Context(), weed)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

// Launch runs the given weed program, and waits until it stores objects. Stop the result.
func Launch(ctx context.Context, weed string) (server *Server, err error) {
	const attempts = 3 // another process may take a port first
	for range attempts {
		server = &Server{exited: make(chan struct{})}
		if err = server.start(weed); err == nil {
			err = server.await(ctx)
		}
		if err == nil {
			return server, nil
		}
		if server.Stop(); !errors.Is(err, errExited) {
			break
		}
	}
	return nil, fmt.Errorf("start SeaweedFS: %w", err)
}

// Each service has two ports: one for HTTP, and then one for gRPC.
var services = [...]string{"s3", "master", "volume", "filer"}

var errExited = errors.New("it exited")

func (s *Server) start(weed string) (err error) {
	if s.dir, err = os.MkdirTemp("", "weed-"); err != nil {
		return err
	}
	identities := fmt.Sprintf(`{"identities": [{"name": "tarn", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin"]}]}`, AccessKey, SecretKey)
	if err := os.WriteFile(filepath.Join(s.dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return err
	}
	args := []string{"server", "-dir=" + s.dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=2048", "-volume.max=64", "-volume.minFreeSpace=100MiB", "-volume.preStopSeconds=0",
		"-filer", "-filer.localSocket=" + filepath.Join(s.dir, "filer.sock"),
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.config=" + filepath.Join(s.dir, "s3.json"), "-s3.port.iceberg=0", "-s3.localSocket=" + filepath.Join(s.dir, "s3.sock")}
	if s.ports, err = freePorts(2 * len(services)); err != nil {
		return err
	}
	for i, service := range services {
		args = append(args, fmt.Sprintf("-%s.port=%d", service, s.ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, s.ports[2*i+1]))
	}
	s.Endpoint = fmt.Sprintf("http://127.0.0.1:%d", s.ports[0])
	s.Client = s3.New(s3.Options{BaseEndpoint: &s.Endpoint, Region: Region, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""), RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired})

	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(weed, args...)
	command.Dir, command.Stdout, command.Stderr, command.SysProcAttr = s.dir, log, log, endWithParent()
	command.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "AWS_EC2_METADATA_DISABLED=true", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	if err := command.Start(); err != nil {
		return err
	}
	s.weed = command
	go func() {
		_ = command.Wait() // it is killed in the end
		close(s.exited)
	}()
	return nil
}

func freePorts(count int) (ports []int, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func (s *Server) await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		_, _ = s.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(Bucket)})                                                             // the write says whether it is there
		_, err := s.Client.PutObject(ctx, &s3.PutObjectInput{Bucket: new(Bucket), Key: new("ready"), Body: bytes.NewReader(make([]byte, 1<<20))}) // a small one would need no volume
		if err == nil {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-s.exited:
			err = errExited
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return fmt.Errorf("%w\n%s", err, log[max(0, len(log)-4000):])
	}
}

// Stop ends the server, and removes what it stored.
func (s *Server) Stop() {
	if s.weed != nil {
		_ = s.weed.Process.Kill() // it may have ended already
		<-s.exited
	}
	_ = os.RemoveAll(s.dir)
	for i := 1; i < len(s.ports); i += 2 { // no flag moves these
		_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", services[i/2], s.ports[i]))
	}
}

// Env is the environment in which a client uses this server.
func (s *Server) Env() []string { return Env(s.Endpoint) }

// Setenv gives this process that environment, until the test ends.
func (s *Server) Setenv(t testing.TB) { Setenv(t, s.Endpoint) }

// Env is the environment in which a client uses one endpoint and fixed credentials. It overrides whatever else could
// lead the AWS SDK to a real account or to a metadata service.
func Env(endpoint string) []string {
	return []string{"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=" + endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false", "AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_PROFILE=", "AWS_DEFAULT_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_WEB_IDENTITY_TOKEN_FILE=",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=", "AWS_CONTAINER_CREDENTIALS_FULL_URI=", "AWS_MAX_ATTEMPTS=", "AWS_CA_BUNDLE="}
}

// Setenv gives this process the environment of Env, until the test ends.
func Setenv(t testing.TB, endpoint string) {
	for _, setting := range Env(endpoint) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// NewLocation is s3://bucket/folder for a folder that nothing has used.
func (s *Server) NewLocation(testing.TB) string {
	return "s3://" + Bucket + "/" + strings.ToLower(rand.Text()[:10])
}
