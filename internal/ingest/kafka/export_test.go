package kafka

import "time"

func init() { quietTime = 3 * time.Second }
