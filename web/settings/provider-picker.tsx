import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { SUBSCRIPTION_PROVIDER } from "../../src/contracts/model-reference.ts";
import type { ProviderStatus } from "../../src/contracts/setup.ts";

/** A provider to connect, or an endpoint that has no name yet. */
export type Picked = ProviderStatus | "custom";

export function nameOf(picked: Picked): string {
  return picked === "custom" ? "a custom endpoint" : picked.name;
}

export function Monogram({ children }: { children: ReactNode }) {
  return (
    <span
      aria-hidden
      className="grid size-6 shrink-0 place-items-center rounded-md bg-subtle font-semibold text-muted text-xs uppercase"
    >
      {typeof children === "string" ? [...children][0] : children}
    </span>
  );
}

function Tile({ name, mark = name, onClick }: { name: string; mark?: ReactNode; onClick(): void }) {
  return (
    <button
      type="button"
      onClick={onClick}
      className="flex min-h-10 items-center gap-2 rounded-lg border bg-raised px-2 py-1 text-left leading-4 shadow-card hover:border-line-strong hover:bg-panel"
    >
      <Monogram>{mark}</Monogram>
      <span className="wrap-anywhere">{name}</span>
    </button>
  );
}

function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section className="grid gap-2">
      <h3 className="font-medium text-muted text-xs">{title}</h3>
      <div className="grid grid-cols-[repeat(auto-fill,minmax(9.25rem,1fr))] gap-2">{children}</div>
    </section>
  );
}

export function ProviderPicker({ providers, onPick }: { providers: ProviderStatus[]; onPick(picked: Picked): void }) {
  const tiles = (belongs: (provider: ProviderStatus) => boolean) =>
    providers.filter(belongs).map((each) => <Tile key={each.id} name={each.name} onClick={() => onPick(each)} />);
  return (
    <div className="grid gap-5">
      <Group title="With an API key">
        {tiles(({ id, selfHosted }) => !selfHosted && id !== SUBSCRIPTION_PROVIDER)}
      </Group>
      <Group title="On your own machine">{tiles(({ selfHosted }) => selfHosted)}</Group>
      <Group title="Something else">
        <Tile name="Custom endpoint" mark={<Plus className="size-3.5" />} onClick={() => onPick("custom")} />
        {tiles(({ id }) => id === SUBSCRIPTION_PROVIDER)}
      </Group>
    </div>
  );
}
