// Package sparktest starts a real Spark cluster on loopback for tests.
package sparktest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Variable names the conda prefix that holds pyspark.
const Variable = "TARN_TEST_SPARK"

// ErrMissing says why a test skips.
var ErrMissing = errors.New("needs Spark: set " + Variable + " to a conda prefix with pyspark, as .ci/tools does")

// Cluster is a Spark Connect server with its workers.
type Cluster struct {
	// Address is for the setting `spark:`.
	Address string
	folder  string
	server  *exec.Cmd
	exited  chan struct{}
}

const (
	workers = 2
	// A test's JVM is short-lived, so it compiles quickly and collects simply.
	javaOptions = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -XX:-UsePerfData -Xverify:none -Duser.timezone=America/St_Johns"
	logging     = `rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss} %p %c{1}: %.-300m%n%ex{0}
logger.jobs.name = org.apache.spark.scheduler
logger.jobs.level = info
`
)

// SessionTimeout is how long the cluster keeps a session that makes no call.
const SessionTimeout = 20 * time.Second

// Start starts a driver and two workers, each with an executor in a JVM of its own, and waits until they are ready.
// Their time zone is not UTC, so that a test notices if it shows.
func Start() (_ *Cluster, err error) {
	homes, _ := filepath.Glob(filepath.Join(os.Getenv(Variable), "lib", "python*", "site-packages", "pyspark"))
	if os.Getenv(Variable) == "" {
		return nil, ErrMissing
	} else if len(homes) == 0 {
		return nil, fmt.Errorf("%s has no pyspark", os.Getenv(Variable))
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Address: "sc://127.0.0.1:" + port, exited: make(chan struct{})}
	if c.folder, err = os.MkdirTemp("", "spark-"); err != nil {
		return nil, err
	}
	if err = c.launch(homes[0], port); err == nil {
		err = c.await(port)
	}
	if err != nil {
		err = fmt.Errorf("start Spark: %w\n%s", err, c.Log())
		c.Stop()
		return nil, err
	}
	return c, nil
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port, listener.Close()
}

func (c *Cluster) launch(installed, port string) error {
	home := filepath.Join(c.folder, "home") // workers write below it
	if err := errors.Join(os.MkdirAll(filepath.Join(home, "conf"), 0o755), os.Symlink(filepath.Join(installed, "jars"), filepath.Join(home, "jars")),
		os.WriteFile(filepath.Join(home, "conf", "log4j2.properties"), []byte(logging), 0o644)); err != nil {
		return err
	}
	args := []string{"--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "--master", fmt.Sprintf("local-cluster[%d,1,1024]", workers)}
	for _, setting := range []string{
		"spark.connect.grpc.binding.address=127.0.0.1", "spark.connect.grpc.binding.port=" + port, "spark.driver.host=127.0.0.1",
		"spark.ui.enabled=false", "spark.master.rest.enabled=false", "spark.sql.catalogImplementation=in-memory",
		"spark.driver.memory=2g", "spark.executor.memory=1g", "spark.local.dir=" + c.folder, "spark.locality.wait=0",
		"spark.driver.extraJavaOptions=" + javaOptions, "spark.executor.extraJavaOptions=" + javaOptions,
		"spark.sql.shuffle.partitions=1", "spark.sql.adaptive.enabled=false", "spark.sql.artifact.isolation.enabled=false",
		"spark.sql.ui.explainMode=simple", "spark.sql.maxPlanStringLength=1000", "spark.network.timeout=600s",
		"spark.connect.session.manager.defaultSessionTimeout=" + SessionTimeout.String(), "spark.connect.session.manager.maintenanceInterval=1s",
		"spark.connect.execute.reattachable.senderMaxStreamDuration=2s",
	} {
		args = append(args, "--conf", setting)
	}
	log, err := os.Create(filepath.Join(c.folder, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	server := exec.Command(filepath.Join(installed, "bin", "spark-submit"), append(args, "spark-internal")...)
	server.Dir, server.Stdout, server.Stderr = c.folder, log, log
	server.Env = append(os.Environ(), "SPARK_HOME="+home, "SPARK_SCALA_VERSION=2.13", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1")
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(os.Symlink(filepath.Join(installed, "bin"), filepath.Join(home, "bin")), server.Start()); err != nil {
		return err
	}
	c.server = server
	go func() {
		_ = server.Wait() // it ends by being killed
		close(c.exited)
	}()
	return nil
}

func (c *Cluster) await(port string) error {
	for deadline := time.After(10 * time.Minute); ; {
		if strings.Count(c.Log(), "Registered executor") >= workers {
			if conn, err := net.Dial("tcp", "127.0.0.1:"+port); err == nil {
				return conn.Close()
			}
		}
		select {
		case <-c.exited:
			return errors.New("the server exited")
		case <-deadline:
			return errors.New("the server was not ready in ten minutes")
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Log is what the driver has logged, which includes the start and the end of each job and task.
func (c *Cluster) Log() string {
	log, _ := os.ReadFile(filepath.Join(c.folder, "log"))
	return string(log)
}

// Stop ends the cluster's processes and removes its files.
func (c *Cluster) Stop() {
	if c.server != nil {
		_ = syscall.Kill(-c.server.Process.Pid, syscall.SIGKILL)
		<-c.exited
	}
	_ = os.RemoveAll(c.folder)
}
