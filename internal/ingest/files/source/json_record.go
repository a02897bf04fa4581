package source

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file tells a list of records in an envelope from a list within one record, such as an order's lines.

var (
	// envelopeName matches what APIs and exports say about a list. It is tested on a name's loose form.
	envelopeName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(@.*|\$.*|.*count|.*page.*|paging|pagination|.*cursor|.*token|.*links?|.*url|.*version|next.*|prev.*|has.*|` +
			`total(size|results|rows|records|items|entries|hits)?|size|limit|offset|start(at)?|maxresults|done|ok|success|status(code)?|code|message|msg|took|` +
			`errors?|warnings?|meta(data)?|schema|kind|object|type|etag|crs|bbox|self|(request|trace|correlation)id|(generated|exported|sent)(at|on|by)?|writekey)$`)
	})
	identityName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[_ -])(?i:id|uuid|guid)$|[a-z](Id|ID)$|^(?i:event|event_?(name|type)|email|(order|invoice)_?(number|no))$`)
	})
)

// around lists the top object's members that share an object with a step of the path.
func (h holder) around(path string) (beside []string) {
	for _, member := range h.beside {
		parent := member[:strings.LastIndexByte(member, '.')+1]
		if strings.HasPrefix(path, parent) && !strings.HasPrefix(path+".", member+".") {
			beside = append(beside, member)
		}
	}
	return beside
}

func lastName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// facts is what lies beside a list and is not about the list.
func (h holder) facts() []string {
	return slices.DeleteFunc(slices.Clone(h.beside), func(member string) bool {
		return strings.HasPrefix(member, "@") || envelopeName().MatchString(KeyOf(lastName(member)).loose)
	})
}

// isInRecord is true of a list beside an id, and of a short one beside several facts.
func (h holder) isInRecord() bool {
	const mostLines = 100
	if (isUsualHolder(h) || h.path == "batch") && !strings.Contains(h.path, ".") && !strings.EqualFold(h.path, "items") {
		return false
	}
	facts := h.facts()
	return len(facts) > 1 && h.rows <= mostLines || slices.ContainsFunc(facts, func(member string) bool { return identityName().MatchString(lastName(member)) })
}
