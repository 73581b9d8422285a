// Package dashboard drives the dashboard of a real gateway, in Chromium, while the real hook makes calls.
package dashboard
