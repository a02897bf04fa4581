package similar

import (
	"slices"
	"strings"
	"sync"
)

// Nicknames numbers the given names that a value can stand for. Unused places are zero.
type Nicknames [4]uint8

// NicknamesOf looks a normalized value up among common English given names.
func NicknamesOf(value string) Nicknames { return nicknames()[value] }

// Meet reports whether both can stand for one name.
func (n Nicknames) Meet(other Nicknames) bool {
	for _, name := range n {
		if name == 0 {
			break
		}
		if slices.Contains(other[:], name) {
			return true
		}
	}
	return false
}

var nicknames = sync.OnceValue(func() map[string]Nicknames {
	all := map[string]Nicknames{}
	for group, forms := range nameGroups {
		for form := range strings.FieldsSeq(forms) {
			names := all[form]
			names[slices.Index(names[:], 0)] = uint8(group + 1)
			all[form] = names
		}
	}
	return all
})

var nameGroups = []string{
	"abigail abby abbie gail", "abraham abe", "albert al bert bertie", "alexander alex alec sandy sasha", "alexandra alex sandra sandy sasha",
	"alfred al alf alfie fred", "amanda mandy", "andrew andy drew", "angela angie", "anne ann anna annie nancy", "anthony antony tony",
	"archibald archie", "arthur art artie", "barbara barb babs", "benjamin ben benny benji", "bernard bernie",
	"catherine katherine kathryn kathleen cathy kathy kate katie kat kitty", "charles charlie chuck chas", "charlotte charlie lottie",
	"christine christina chris chrissy tina", "christopher chris kit", "cynthia cindy", "daniel dan danny", "david dave davy",
	"deborah debra deb debbie", "donald don donnie", "dorothy dot dottie dolly", "douglas doug", "edmund ed eddie ned",
	"edward ed eddie ted teddy ned", "eleanor ellie nell nora", "elizabeth elisabeth eliza liz lizzie beth betty betsy bess libby",
	"eugene gene", "frances fran fanny", "francis frank fran", "frederick frederic fred freddie freddy", "gabriel gabe",
	"geoffrey jeffrey geoff jeff", "george georgie", "gerald gerry jerry", "gregory greg", "harold hal harry", "henry hal hank harry",
	"herbert herb bert", "isabella isabel bella izzy", "jacob jake", "jacqueline jackie", "james jim jimmy jamie", "jennifer jen jenny",
	"jessica jess jessie", "john jack johnny jon", "jonathan jon jonny", "joseph joe joey", "joshua josh", "judith judy",
	"kenneth ken kenny", "kimberly kim", "lawrence laurence larry laurie", "leonard len lenny leo", "louis lewis lou",
	"margaret maggie meg peggy marge madge", "mary molly polly", "matthew matt", "michael mike mick mickey mikey",
	"nathaniel nathan nat nate", "nicholas nicolas nick nicky", "oliver ollie", "pamela pam", "patricia pat patty trish tricia",
	"patrick pat paddy", "peter pete", "philip phillip phil", "raymond ray", "rebecca becky becca", "reginald reg reggie",
	"richard rich richie rick ricky dick", "robert rob robbie bob bobby", "ronald ron ronnie", "samantha sam sammy",
	"samuel sam sammy", "sarah sara sally", "sean shaun shawn", "stephen steven steve", "susan suzanne sue susie",
	"theodore theo ted teddy", "theresa teresa terry tess", "thomas tom tommy", "timothy tim timmy", "victoria vicky tori",
	"vincent vince", "virginia ginny", "walter walt wally", "william will willie willy bill billy liam", "zachary zach zack",
}
