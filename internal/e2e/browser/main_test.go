package browser

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mxschmitt/playwright-go"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// What all tests share.
var (
	binary    string
	chromium  playwright.Browser
	axeSource string
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		return fmt.Errorf("run `npm ci --ignore-scripts` in internal/e2e/browser: %w", err)
	}
	axeSource = string(axe)
	dir, err := os.MkdirTemp("", "k3yard-browser-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = scenario.Binary(context.Background(), dir); err != nil {
		return err
	}
	driver, err := startDriver()
	if err != nil {
		return fmt.Errorf("start Playwright: %w", err)
	}
	defer func() { _ = driver.Stop() }()
	if chromium, err = launch(driver); err != nil {
		return fmt.Errorf("start Chromium: %w", err)
	}
	m.Run()
	return chromium.Close()
}

// startDriver runs the playwright-core of package.json, so that nothing is downloaded.
func startDriver() (*playwright.Playwright, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, err
	}
	cli, err := filepath.Abs("node_modules/playwright-core/cli.js")
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(os.Setenv("PLAYWRIGHT_NODEJS_PATH", node), os.Setenv("PLAYWRIGHT_CLI_PATH", cli)); err != nil {
		return nil, err
	}
	return playwright.Run()
}

// disabledFeatures takes the place of Playwright's own list, so it starts with that.
var disabledFeatures = []string{
	"AimEnabled", "AutoDeElevate", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync", "BlockOriginHeaderModificationOnRedirect",
	"DestroyProfileOnBrowserClose", "DialMediaRouteProvider", "GlobalMediaControls", "HttpsUpgrades", "LensOverlay", "MediaRouter",
	"NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding", "ThirdPartyStoragePartitioning", "Translate",
	// Even without a screen, each window would load its address bar's pages, for a second of CPU.
	"WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "PreloadTopChromeWebUI", "InitialWebUI", "WebUIReloadButton",
	"SpareRendererForSitePerProcess",
}

func launch(driver *playwright.Playwright) (playwright.Browser, error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("K3YARD_CHROMIUM"), "chromium"))
	if err != nil {
		return nil, err
	}
	return driver.Chromium.Launch(playwright.BrowserTypeLaunchOptions{
		ExecutablePath: &path,
		Args: []string{
			"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
			"--disable-features=" + strings.Join(disabledFeatures, ","),
		},
	})
}
