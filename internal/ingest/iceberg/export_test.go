package iceberg

func init() { heldRows = 40 } // so that rewritten files are compared in several shares
