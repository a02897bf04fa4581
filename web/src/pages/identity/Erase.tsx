import { useMutation, useQuery } from "@tanstack/react-query";
import { Download, Eraser } from "lucide-react";
import { useState } from "react";
import { api, queryClient, saveFile, toJSON, type Schemas } from "@/api";
import { capitalize, formatCount } from "@/format";
import { Button, Card, Checkbox, Dialog, ErrorNotice, FormField, Loaded, Notice, Select, Table } from "@/ui";

type Receipt = Schemas["Receipt"];

function Findings({ receipt }: { receipt: Receipt }) {
  return (
    <>
      <Card flush className="long-list">
        <Table
          label={receipt.dry_run ? "Held about them" : "Erased"}
          items={receipt.objects ?? []}
          columns={[
            { header: "Object", wrap: true, cell: ({ name }) => name },
            { header: "Rows", right: true, cell: ({ rows }) => formatCount(rows) },
            { header: "Past rows", right: true, cell: ({ past_rows }) => formatCount(past_rows) },
          ]}
        />
      </Card>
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

/** One of a profile's records, and how an erasure names it. */
export interface SourceRecord {
  label: string;
  request: Schemas["EraseRequest"];
}

interface EraseProps {
  /** The unified object, and the profile's id in it. */
  object: string;
  id: string;
  records: SourceRecord[];
  onClose: (erased: boolean) => void;
}

function EraseDialog({ object, id, records, onClose }: EraseProps) {
  const [alone, setAlone] = useState<SourceRecord>();
  const request = alone ? { ...alone.request, only: true } : { object, ids: [id] };
  const trial = useQuery({
    queryKey: ["erasure", request],
    queryFn: ({ signal }) => api("POST /erase", { body: { ...request, dry_run: true } }, signal),
    gcTime: 0,
  });
  const [understood, setUnderstood] = useState(false);
  const [accept, setAccept] = useState(false);
  const erase = useMutation({
    mutationFn: () => api("POST /erase", { body: { ...request, accept } }),
    onSuccess: () => queryClient.removeQueries({ type: "inactive" }), // other pages would open with the person still there
  });
  const close = () => !erase.isPending && onClose(erase.isSuccess);
  const choose = (label: string) => {
    setAlone(records.find((record) => record.label === label));
    setAccept(false);
    setUnderstood(false);
    erase.reset();
  };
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
      <Dialog wide title={alone ? "This record was erased" : "This person was erased"} onClose={close} footer={footer}>
        <Findings receipt={erase.data} />
      </Dialog>
    );
  }
  const doubts = trial.data?.doubts ?? [];
  const footer = (
    <>
      {trial.data && (
        <>
          <span className="grow">
            <Checkbox label="I understand that this cannot be undone" checked={understood} onChange={setUnderstood} />
          </span>
          <SaveButton receipt={trial.data}>Download what is held</SaveButton>
        </>
      )}
      <Button onClick={close}>Cancel</Button>
      <Button
        variant="danger"
        busy={erase.isPending}
        disabled={!trial.data || !understood || (doubts.length > 0 && !accept)}
        onClick={() => erase.mutate()}
      >
        Erase
      </Button>
    </>
  );
  return (
    <Dialog wide title="Erase this person?" onClose={close} footer={footer}>
      {records.length > 1 && (
        <FormField
          label="Whom to erase"
          hint={alone && "The linked records stay. If another is this person’s too, erase it afterwards."}
        >
          <Select
            value={alone?.label}
            placeholder="The whole profile"
            options={records.map(({ label }) => ({ value: label, label: `Only ${label}` }))}
            disabled={erase.isPending}
            onChange={choose}
          />
        </FormField>
      )}
      <Loaded query={trial}>
        {(receipt) => (
          <>
            {doubts.length > 0 && (
              <>
                <Notice tone="warn">
                  Somebody else might go too:{doubts.map((doubt) => `\n${capitalize(doubt)}.`)}
                  {!alone && records.length > 1 && "\nTo leave linked records alone, choose one record above."}
                </Notice>
                <Checkbox label="Erase all of these" checked={accept} onChange={setAccept} />
              </>
            )}
            <p>Nothing has changed yet. These rows would go, with their past versions, and would never load again.</p>
            <Findings receipt={receipt} />
          </>
        )}
      </Loaded>
      <ErrorNotice error={erase.error} />
    </Dialog>
  );
}

/** Shows what is held about a profile's person, and then erases it. */
export function EraseButton({ onErased, ...whom }: Omit<EraseProps, "onClose"> & { onErased: () => void }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button variant="danger" icon={Eraser} onClick={() => setOpen(true)}>
        Erase…
      </Button>
      {open && <EraseDialog {...whom} onClose={(erased) => (erased ? onErased() : setOpen(false))} />}
    </>
  );
}
