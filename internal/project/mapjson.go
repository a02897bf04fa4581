package project

// MarshalJSON keeps the order of the keys.
func (m Map) MarshalJSON() ([]byte, error) {
	n, err := nodeOf(m)
	if err != nil {
		return nil, err
	}
	return []byte(n.asJSON()), nil
}
