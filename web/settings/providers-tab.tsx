import { Plug, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ProviderStatus } from "../../src/contracts/setup.ts";
import { useCommand } from "../api/queries.ts";
import { Button, Card, Dialog, EmptyState, ErrorNote, Section, toast } from "../ui/index.ts";
import { ConnectForm } from "./connect-form.tsx";
import { ProviderCard } from "./provider-card.tsx";
import { nameOf, type Picked, ProviderPicker } from "./provider-picker.tsx";

/** Keys fail and recover with no event to say so. */
const HEALTH_EVERY_MS = 5000;

export function ProvidersTab(): ReactNode {
  const [adding, setAdding] = useState(false);
  const { data, error } = useCommand("providers:list", {}, { refetchInterval: HEALTH_EVERY_MS });
  const providers = data?.providers ?? [];
  const configured = providers.filter((each) => each.configured);
  return (
    <Section
      title="Providers and keys"
      description="When a key is limited or refused, requests move to the next one."
      actions={
        <Button onClick={() => setAdding(true)}>
          <Plus /> Add provider
        </Button>
      }
    >
      <ErrorNote error={error} />
      {configured.map((provider) => (
        <ProviderCard key={provider.id} provider={provider} providers={providers} />
      ))}
      {data && configured.length === 0 && (
        <Card>
          <EmptyState
            icon={Plug}
            title="No provider yet"
            description="Add one with an API key, or a server of your own."
          />
        </Card>
      )}
      {adding && <AddProvider providers={providers} onClose={() => setAdding(false)} />}
    </Section>
  );
}

function AddProvider({ providers, onClose }: { providers: ProviderStatus[]; onClose(): void }): ReactNode {
  const [picked, setPicked] = useState<Picked>();
  function saved(): void {
    toast("Provider added");
    onClose();
  }
  return (
    <Dialog
      title={picked ? `Connect ${nameOf(picked)}` : "Add a provider"}
      className={picked ? "" : "max-w-2xl"}
      onClose={onClose}
    >
      {picked ? (
        <ConnectForm
          purpose="add"
          picked={picked}
          providers={providers}
          onSaved={saved}
          onBack={() => setPicked(undefined)}
        />
      ) : (
        <ProviderPicker providers={providers.filter((each) => !each.configured)} onPick={setPicked} />
      )}
    </Dialog>
  );
}
