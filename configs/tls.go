package configs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// Load reads the files. It returns nil if no certificate is configured.
func (s ServerTLS) Load() (*tls.Config, error) {
	if s == (ServerTLS{}) {
		return nil, nil
	}
	pair, err := loadPair(s.CertFile, s.KeyFile)
	return &tls.Config{Certificates: pair, MinVersion: tls.VersionTLS12}, err
}

// Load reads the files. CAFile is trusted in addition to the system's roots.
func (c ClientTLS) Load() (*tls.Config, error) {
	config := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	var err error
	if c.CertFile != "" || c.KeyFile != "" {
		config.Certificates, err = loadPair(c.CertFile, c.KeyFile)
	}
	return config, err
}

func loadPair(certFile, keyFile string) ([]tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("cert_file %q and key_file %q: %w", certFile, keyFile, err)
	}
	return []tls.Certificate{pair}, nil
}
