package proxy

import "errors"

func (p *Proxy) connectCommand(*route) error { return errors.New("commands cannot be served yet") }
