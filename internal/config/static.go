package config

type staticScope struct{}
