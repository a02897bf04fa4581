package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/ingest/postgres"
	"github.com/tarndata/tarn/internal/project"
)

// settingFlags gives a command a flag for each of some settings, and gathers those that were given.
type settingFlags struct {
	command *cobra.Command
	keys    []string
	secrets []string
}

func (f *settingFlags) add(key, usage string) {
	f.keys = append(f.keys, key)
	f.command.Flags().String(strings.ReplaceAll(key, "_", "-"), "", usage)
}

func (f *settingFlags) addSecret(key, usage string) {
	f.secrets = append(f.secrets, key)
	f.add(key, usage+", as '${NAME}'")
}

func (f *settingFlags) given() (settings project.Map) {
	for _, key := range f.keys {
		if value, _ := f.command.Flags().GetString(strings.ReplaceAll(key, "_", "-")); value != "" {
			settings = append(settings, project.Item{Key: key, Value: value})
		}
	}
	return settings
}

// refuseSecrets keeps a secret's value out of the definitions.
func (f *settingFlags) refuseSecrets(*cobra.Command, []string) error {
	for _, setting := range f.given() {
		value := setting.Value.(string)
		if slices.Contains(f.secrets, setting.Key) && !strings.Contains(value, "${") || postgres.WithoutPassword(value) != value {
			return usagef("--%s is written into tarn.yaml, and this one holds a secret; put it in a variable, and pass '${NAME}' in single quotes", setting.Key)
		}
	}
	return nil
}

func (a *app) addIcebergCommand() *cobra.Command {
	var flags settingFlags
	flags.command = a.addSourceCommand("iceberg TABLE", "Write a stream for another writer's Iceberg table", func(table string) project.Map {
		if strings.HasSuffix(table, ".json") {
			return project.Map{{Key: "metadata", Value: table}}
		}
		return slices.Insert(flags.given(), min(1, len(flags.given())), project.Item{Key: "table", Value: table})
	})
	flags.command.Example = "  tarn add iceberg shop.orders --catalog https://catalog.example.com --token '${ICEBERG_TOKEN}'\n" +
		"  tarn add iceberg shop.orders --catalog glue --key id\n  tarn add iceberg s3://lake/orders/metadata/v7.metadata.json --name orders"
	flags.command.PreRunE = flags.refuseSecrets
	flags.add("catalog", "a REST catalog's `URL`, glue, sqlite:///PATH or postgres://ADDRESS")
	flags.add("catalog_name", "the `name` of a SQL catalog, or the id of a Glue one")
	flags.add("warehouse", "the `warehouse` to ask a REST catalog for")
	flags.addSecret("token", "a REST catalog's `token`")
	flags.addSecret("credential", "OAuth's `CLIENT_ID:SECRET`")
	flags.add("scope", "OAuth's `scope`")
	return flags.command
}

func (a *app) addKafkaCommand() *cobra.Command {
	var flags settingFlags
	var brokers []string
	var tls bool
	flags.command = a.addSourceCommand("kafka TOPIC", "Write a stream for a Kafka topic", func(topic string) project.Map {
		settings := append(project.Map{{Key: "brokers", Value: brokers}, {Key: "topic", Value: topic}}, flags.given()...)
		if flags.command.Flags().Changed("tls") {
			settings = append(settings, project.Item{Key: "tls", Value: tls})
		}
		return settings
	})
	flags.command.Example = "  tarn add kafka clicks --brokers localhost:9092 --key id\n  tarn add kafka shop.public.orders --envelope debezium --key id\n" +
		"  tarn add kafka events --format avro --registry http://localhost:8081 --key kafka_partition,kafka_offset"
	flags.command.PreRunE = flags.refuseSecrets
	flags.command.Flags().StringSliceVar(&brokers, "brokers", []string{"${KAFKA_BROKERS}"}, "each broker's `HOST:PORT`, as it is to be written")
	flags.command.Flags().BoolVar(&tls, "tls", false, "connect by TLS; on by default with --user or --ca")
	flags.add("format", "the records' `format`: json or avro")
	flags.add("registry", "the schema registry's `URL`")
	flags.add("envelope", "`debezium`, for its change events")
	flags.add("ca", "a PEM `file` of the authorities to trust")
	flags.add("sasl", "the `mechanism`: plain, scram-sha-256 or scram-sha-512")
	flags.add("user", "the `name` to sign in with")
	flags.addSecret("password", "its `password`")
	return flags.command
}
