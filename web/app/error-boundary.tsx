import { Component, type ReactNode } from "react";
import { Button, ErrorNote } from "../ui/index.ts";

/** Keeps a page that fails, as when an upgrade has replaced its script, from taking the whole app with it. */
export class ErrorBoundary extends Component<{ location: string; children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error };
  }

  override componentDidUpdate(previous: { location: string }): void {
    if (this.state.error && previous.location !== this.props.location) this.setState({ error: undefined });
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <ErrorNote error={this.state.error} className="m-auto max-w-md">
        <Button onClick={() => location.reload()}>Reload the page</Button>
      </ErrorNote>
    );
  }
}
