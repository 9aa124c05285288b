import { Compass } from "lucide-react";
import { type ReactNode, Suspense, useEffect } from "react";
import { Route, Switch, useLocation } from "wouter";
import { connection } from "../api/host-stream.ts";
import { useObservable } from "../api/observable.ts";
import { useDialogs } from "../dialogs/pending.ts";
import {
  drawerOpen,
  EmptyState,
  Modal,
  ModalTitle,
  PageHeader,
  pageTitle,
  Spinner,
  Toaster,
  waitingCount,
} from "../ui/index.ts";
import { ErrorBoundary } from "./error-boundary.tsx";
import { ROUTES } from "./routes.ts";
import { Sidebar } from "./sidebar.tsx";

function TabTitle(): ReactNode {
  const title = useObservable(pageTitle);
  const waiting = useDialogs().length;
  useEffect(() => {
    waitingCount.set(waiting);
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${title && `${title} · `}Roundhouse`;
  }, [title, waiting]);
  return null;
}

function ConnectionBanner(): ReactNode {
  if (useObservable(connection) !== false) return null;
  return (
    <p role="status" className="flex items-center justify-center gap-2 bg-warning-soft px-3 py-1.5 text-warning">
      <Spinner />
      Reconnecting. Check that Roundhouse is still running.
    </p>
  );
}

export function App(): ReactNode {
  const [location] = useLocation();
  return (
    <div className="flex h-dvh overflow-hidden">
      <TabTitle />
      <button
        type="button"
        className="fixed -top-20 left-2 z-50 rounded-md bg-raised px-3 py-2 focus:top-2"
        onClick={() => document.querySelector("main")?.focus()}
      >
        Skip to the page
      </button>
      <div className="hidden w-64 shrink-0 border-r md:not-tiny:block">
        <Sidebar />
      </div>
      {useObservable(drawerOpen) && (
        <Modal onClose={() => drawerOpen.set(false)} className="inset-y-0 left-0 w-72">
          <ModalTitle className="sr-only">Sidebar</ModalTitle>
          <Sidebar />
        </Modal>
      )}
      <main tabIndex={-1} className="flex min-w-0 flex-1 flex-col outline-none">
        <ConnectionBanner />
        <ErrorBoundary location={location}>
          <Suspense>
            <Switch>
              {ROUTES.map(({ path, page: Page }) => (
                <Route key={path} path={path}>
                  <Page />
                </Route>
              ))}
              <Route>
                <PageHeader title="Not found" />
                <EmptyState icon={Compass} title="There is no such page" description="Choose one in the sidebar." />
              </Route>
            </Switch>
          </Suspense>
        </ErrorBoundary>
      </main>
      <Toaster />
    </div>
  );
}
