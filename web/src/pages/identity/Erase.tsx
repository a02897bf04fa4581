import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, Eraser } from "lucide-react";
import { useState } from "react";
import { api, saveFile, toJSON, type Schemas } from "@/api";
import { capitalize, formatCount } from "@/format";
import { Button, Checkbox, Dialog, ErrorNotice, Loaded, Notice, Table } from "@/ui";

type Receipt = Schemas["Receipt"];

function Findings({ receipt }: { receipt: Receipt }) {
  return (
    <>
      <Table
        label={receipt.dry_run ? "Held about them" : "Erased"}
        items={receipt.objects ?? []}
        columns={[
          { header: "Object", cell: ({ name }) => name },
          { header: "Rows", right: true, cell: ({ rows }) => formatCount(rows) },
          { header: "Past rows", right: true, cell: ({ past_rows }) => formatCount(past_rows) },
        ]}
      />
      {!!receipt.told?.length && <p>The removals were sent by {receipt.told.join(", ")}.</p>}
      {!!receipt.not_reached?.length && <h3>Not reached</h3>}
      <ul className="erase-list">
        {receipt.not_reached?.map((place) => (
          <li key={place}>{capitalize(place)}</li>
        ))}
      </ul>
    </>
  );
}

function SaveButton({ receipt, children }: { receipt: Receipt; children: string }) {
  const name = receipt.dry_run ? "held.json" : `erasure-${receipt.id}.json`;
  return (
    <Button icon={Download} onClick={() => saveFile(name, new Blob([toJSON(receipt, 2)]))}>
      {children}
    </Button>
  );
}

interface EraseProps {
  /** The unified object, and the profile's id in it. */
  object: string;
  id: string;
  onClose: (erased: boolean) => void;
}

function EraseDialog({ object, id, onClose }: EraseProps) {
  const request = { object, ids: [id] };
  const trial = useQuery({
    queryKey: ["erasure", request],
    queryFn: ({ signal }) => api("POST /erase", { body: { ...request, dry_run: true } }, signal),
    gcTime: 0,
  });
  const [understood, setUnderstood] = useState(false);
  const [accept, setAccept] = useState(false);
  const erase = useMutation({ mutationFn: () => api("POST /erase", { body: { ...request, accept } }) });
  const close = () => !erase.isPending && onClose(erase.isSuccess);
  if (erase.data) {
    const footer = (
      <>
        <SaveButton receipt={erase.data}>Download the receipt</SaveButton>
        <Button variant="primary" onClick={close}>
          Done
        </Button>
      </>
    );
    return (
      <Dialog wide title="This person was erased" onClose={close} footer={footer}>
        <Findings receipt={erase.data} />
      </Dialog>
    );
  }
  const doubts = trial.data?.doubts ?? [];
  const footer = (
    <>
      {trial.data && <SaveButton receipt={trial.data}>Download what is held</SaveButton>}
      <Button onClick={close}>Cancel</Button>
      <Button
        variant="danger"
        busy={erase.isPending}
        disabled={!understood || (doubts.length > 0 && !accept)}
        onClick={() => erase.mutate()}
      >
        Erase
      </Button>
    </>
  );
  return (
    <Dialog wide title="Erase this person?" onClose={close} footer={footer}>
      <Loaded query={trial}>
        {(receipt) => (
          <>
            <p>Nothing has changed yet. These rows would go, with their past versions, and would never load again.</p>
            <Findings receipt={receipt} />
            {doubts.length > 0 && (
              <>
                <Notice tone="warn">
                  Somebody else might go too:{doubts.map((doubt) => `\n${capitalize(doubt)}`)}
                </Notice>
                <Checkbox label="Erase all of these" checked={accept} onChange={setAccept} />
              </>
            )}
            <Checkbox label="I understand that this cannot be undone" checked={understood} onChange={setUnderstood} />
          </>
        )}
      </Loaded>
      <ErrorNotice error={erase.error} />
    </Dialog>
  );
}

/** Shows what is held about a profile's person, and then erases it. */
export function EraseButton({ object, id, onErased }: Omit<EraseProps, "onClose"> & { onErased: () => void }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button variant="danger" icon={Eraser} onClick={() => setOpen(true)}>
        Erase…
      </Button>
      {open && <EraseDialog object={object} id={id} onClose={(erased) => (erased ? onErased() : setOpen(false))} />}
    </>
  );
}
