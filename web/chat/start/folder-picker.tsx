import { keepPreviousData } from "@tanstack/react-query";
import { CornerLeftUp, Folder, History, type LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useAction, useCommand } from "../../api/queries.ts";
import { baseName, Dialog, ErrorNote, FormActions, Input } from "../../ui/index.ts";
import { useSessions } from "../sessions.ts";

const RECENT_FOLDERS = 4;

function Row({
  icon: Icon,
  name,
  detail,
  onClick,
}: {
  icon: LucideIcon;
  name: string;
  detail?: string;
  onClick(): void;
}): ReactNode {
  return (
    <button
      type="button"
      className="flex h-8 w-full items-center gap-2 rounded-md px-2 text-left -outline-offset-2 hover:bg-subtle"
      onClick={onClick}
    >
      <Icon className="text-muted" />
      <span className="max-w-[80%] shrink-0 truncate">{name}</span>
      <span className="truncate text-muted text-xs">{detail}</span>
    </button>
  );
}

export function FolderPicker({
  start,
  onChoose,
  onClose,
}: {
  start?: string;
  onChoose(folder: string): void;
  onClose(): void;
}): ReactNode {
  const [path, setPath] = useState(start);
  const [typed, setTyped] = useState<string>();
  const { data, error } = useCommand("project:browse", { path }, { placeholderData: keepPreviousData });
  const check = useAction("project:browse", { inlineError: true });
  const recent = [...new Set(useSessions().data?.sessions.map(({ cwd }) => cwd))].slice(0, RECENT_FOLDERS);
  const shown = typed ?? path ?? data?.folder ?? "";
  const choose = (folder: string): void =>
    check.mutate({ path: folder }, { onSuccess: (found) => onChoose(found.folder) });
  const enter = (folder: string): void => {
    check.reset();
    setTyped(undefined);
    setPath(folder);
  };

  return (
    <Dialog title="Choose a project folder" className="max-w-lg" onClose={onClose}>
      <form className="grid grid-cols-1 gap-3" action={() => choose(shown)}>
        <Input
          aria-label="Folder"
          required
          spellCheck={false}
          className="font-mono text-xs"
          value={shown}
          onChange={(event) => setTyped(event.target.value)}
        />
        <ErrorNote error={check.error ?? error} />
        <div className="h-52 overflow-y-auto rounded-lg border p-1">
          {data?.parent && <Row icon={CornerLeftUp} name="Up" onClick={() => enter(data.parent ?? "")} />}
          {data?.folders.map((folder) => (
            <Row key={folder.path} icon={Folder} name={folder.name} onClick={() => enter(folder.path)} />
          ))}
        </div>
        {recent.length > 0 && (
          <div className="px-1">
            <h3 className="px-2 pb-1 font-medium text-muted text-xs">Recent</h3>
            {recent.map((folder) => (
              <Row key={folder} icon={History} name={baseName(folder)} detail={folder} onClick={() => choose(folder)} />
            ))}
          </div>
        )}
        <FormActions action="Use this folder" busy={check.isPending} onClose={onClose} />
      </form>
    </Dialog>
  );
}
