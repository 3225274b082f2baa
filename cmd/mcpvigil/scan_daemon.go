package main

import (
	"context"

	"github.com/mcpvigil/mcpvigil/active"
	"github.com/mcpvigil/mcpvigil/record"
)

func (a *app) scanMonitored(ctx context.Context, name string, settings active.Settings, show func(active.Progress)) (*record.Result, error) {
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	return client.Scan(ctx, name, settings, show)
}

func (a *app) discoverMonitored(ctx context.Context, name string) (*active.Surface, error) {
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	return client.Discover(ctx, name)
}

func (a *app) healthOfMonitored(ctx context.Context, name string) (*active.Health, error) {
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	return client.Health(ctx, name)
}
