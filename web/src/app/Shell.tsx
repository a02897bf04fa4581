import "./shell.css";
import {
  ArrowLeftRight,
  ChartColumn,
  Code,
  FileInput,
  Fingerprint,
  GitBranch,
  Hand,
  History,
  KeyRound,
  ListChecks,
  LogOut,
  Monitor,
  Moon,
  Network,
  Send,
  Sun,
  Table2,
  Users,
  Workflow,
  Zap,
} from "lucide-react";
import { NavLink, Outlet } from "react-router";
import { ReadOnly, useEventStream, useStatus } from "@/api";
import { heldSteps } from "@/kinds";
import { ErrorState, IconButton, Loading, toast, Toasts } from "@/ui";
import { Faults } from "./Faults";
import { signOut, useSession } from "./session";
import { SignIn } from "./SignIn";
import { useTheme } from "./theme";

const navigation = [
  {
    links: [
      { to: "/", label: "Pipeline", icon: Network },
      { to: "/explore", label: "Explorer", icon: Table2 },
    ],
  },
  {
    group: "Prepare",
    links: [
      { to: "/streams", label: "Streams", icon: FileInput },
      { to: "/transforms", label: "Transforms", icon: Workflow },
      { to: "/sql", label: "SQL", icon: Code },
    ],
  },
  {
    group: "Audience",
    links: [
      { to: "/mapping", label: "Mapping", icon: ArrowLeftRight },
      { to: "/identity", label: "Identity", icon: Fingerprint },
      { to: "/segments", label: "Segments", icon: Users },
      { to: "/activations", label: "Activations", icon: Send },
      { to: "/actions", label: "Actions", icon: Zap },
    ],
  },
  {
    group: "Operate",
    links: [
      { to: "/runs", label: "Runs", icon: History },
      { to: "/holds", label: "Holds", icon: Hand },
      { to: "/checks", label: "Checks", icon: ListChecks },
      { to: "/branches", label: "Branches", icon: GitBranch },
      { to: "/usage", label: "Usage", icon: ChartColumn },
      { to: "/access", label: "Access", icon: KeyRound },
    ],
  },
];

const readersNavigation: typeof navigation = [
  {
    links: navigation
      .flatMap(({ links }) => links)
      .filter(({ to }) => ["/", "/explore", "/sql", "/checks"].includes(to)),
  },
];

function HeldCount() {
  const count = heldSteps(useStatus().data?.objects).length;
  return (
    count > 0 && (
      <span className="badge sidebar-count tone-danger" aria-hidden>
        {count}
      </span>
    )
  );
}

function Connection() {
  const connected = useEventStream();
  return (
    <span className={`connection row grow small tone-${connected ? "ok" : "danger"}`} role="status">
      <span className="sidebar-label">{connected ? "Live" : "Offline"}</span>
    </span>
  );
}

export function Shell() {
  const session = useSession();
  const [theme, nextTheme] = useTheme();
  if (!session.data) return session.error ? <ErrorState error={session.error} retry={session.refetch} /> : <Loading />;
  if (!session.data.signed_in) return <SignIn />;
  const { project, read_only: readOnly = false, role } = session.data;
  return (
    <div className="shell">
      <a className="skip button" href="#content">
        Skip to the content
      </a>
      <nav className="sidebar" aria-label="Pages">
        <div className="brand row">
          <img src={`${import.meta.env.BASE_URL}icon.svg`} alt="" width={26} height={26} />
          <div className="sidebar-label grow">
            <strong>Tarn</strong>
            <div className="muted small truncate">{project}</div>
            {readOnly && <div className="muted small">{role ? `Reading as ${role}` : "Read-only"}</div>}
          </div>
        </div>
        <div className="sidebar-links grow">
          {(readOnly ? readersNavigation : navigation).map(({ group, links }) => (
            <div key={group ?? ""} role="group" aria-label={group}>
              {group && <div className="sidebar-group sidebar-label">{group}</div>}
              {links.map(({ to, label, icon: Icon }) => (
                <NavLink key={to} to={to} end={to === "/"} className="row" title={label}>
                  <Icon aria-hidden />
                  <span className="sidebar-label">{label}</span>
                  {to === "/holds" && <HeldCount />}
                </NavLink>
              ))}
            </div>
          ))}
        </div>
        <div className="sidebar-foot row">
          <Connection />
          <IconButton
            label={`Theme: ${theme}`}
            icon={{ system: Monitor, light: Sun, dark: Moon }[theme]}
            onClick={nextTheme}
          />
          <IconButton
            label="Sign out"
            icon={LogOut}
            onClick={() => void signOut().catch((error: Error) => toast(error))}
          />
        </div>
      </nav>
      <div className="shell-body grow">
        <ReadOnly value={readOnly}>
          <Faults />
          <main id="content" className="grow" tabIndex={-1}>
            <Outlet />
          </main>
        </ReadOnly>
      </div>
      <Toasts />
    </div>
  );
}
