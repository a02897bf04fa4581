package cli

import (
	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/project"
)

func (a *app) addSalesforceCommand() *cobra.Command {
	var url, username, where, pubSub string
	var refreshFormulas bool
	command := a.addSourceCommand("salesforce OBJECT", "Write a stream for an object of a Salesforce org", func(object string) project.Map {
		settings := project.Map{{Key: "url", Value: url}, {Key: "client_id", Value: "${SF_ID}"}}
		set := func(key, value string) {
			if value != "" {
				settings = append(settings, project.Item{Key: key, Value: value})
			}
		}
		if set("username", username); username == "" {
			set("client_secret", "${SF_SECRET}")
		} else {
			set("private_key", "${SF_KEY}")
		}
		set("pubsub", pubSub)
		set("object", object)
		if set("where", where); refreshFormulas {
			set("formulas", project.RefreshFormulas)
		}
		return settings
	})
	command.Long = "Signs in with the app's consumer key in SF_ID and its secret in SF_SECRET, or with --username by JWT and the key in SF_KEY.\n" +
		"Only the variables' names are written into tarn.yaml."
	command.Example = `  export SF_URL=https://acme.my.salesforce.com SF_ID=... SF_SECRET=...
  tarn add salesforce Contact --map --refresh-formulas
  SF_KEY="$(cat server.key)" tarn add salesforce Invoice__c --username etl@example.com`
	flags := command.Flags()
	flags.StringVar(&url, "url", "${SF_URL}", "the org's My Domain address, as it is to be written")
	flags.StringVar(&username, "username", "", "sign in as this user, by JWT")
	flags.StringVar(&where, "where", "", "a SOQL condition that the rows must meet; the stream then stays in batch")
	flags.StringVar(&pubSub, "pubsub", "", "the `host:port` of the Pub/Sub API, if not Salesforce's global one")
	flags.BoolVar(&refreshFormulas, "refresh-formulas", false, "stream the ordinary fields, and refresh formula and derived fields daily")
	// An org's objects refer to each other and never share an id, so they take one qualifier. The key is always Id.
	qualifier := flags.Lookup("qualifier")
	qualifier.DefValue, flags.Lookup("key").Hidden = "CRM", true
	_ = qualifier.Value.Set(qualifier.DefValue) // any text will do
	return command
}
