import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { Link, type LinkProps } from "react-router";
import { classes } from "./hooks";

interface Look {
  variant?: "primary" | "danger" | "ghost";
  small?: boolean;
  icon?: LucideIcon;
}

type ButtonProps = Look & ComponentProps<"button"> & { busy?: boolean };

/** One that can be busy starts some work, and takes a double click as one, however quickly that work ends. */
export function Button({
  variant,
  small,
  icon: Icon,
  busy,
  disabled,
  className,
  onClick,
  children,
  ...rest
}: ButtonProps) {
  return (
    <button
      type="button"
      className={classes("button", variant, small && "small", className)}
      disabled={busy || disabled}
      onClick={(event) => (busy !== undefined && event.detail > 1 ? event.preventDefault() : onClick?.(event))}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" aria-hidden /> : Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

export function IconButton({ label, className, ...rest }: ButtonProps & { label: string; icon: LucideIcon }) {
  return <Button variant="ghost" className={classes("icon", className)} aria-label={label} title={label} {...rest} />;
}

export function LinkButton({ variant, small, icon: Icon, children, ...rest }: Look & LinkProps) {
  return (
    <Link className={classes("button", variant, small && "small")} {...rest}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}
