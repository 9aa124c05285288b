import { PageHeader } from "../ui/index.ts";

export default function NewSessionPage() {
  return <PageHeader title="New session" />;
}
